#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>

#include "lift/clang/function_translator.hpp"
#include "lift/clang/markers.hpp"
#include "lift/clang/names.hpp"

namespace systole::detail::lift::tool {
namespace {

/// Reverse post-order, but with all the blocks of each loop straight after its header.
std::vector<llvm::BasicBlock*> ordered_blocks(llvm::Function& function,
                                              const llvm::LoopInfo& loops) {
  std::vector<llvm::BasicBlock*> blocks;
  // The ranks of the headers around a block, outermost first, and then its own.
  std::map<const llvm::BasicBlock*, std::vector<std::size_t>> keys;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    const llvm::Loop* around = loops.getLoopFor(block);
    if (loops.isLoopHeader(block)) around = around->getParentLoop();
    if (around != nullptr) keys[block] = keys.at(around->getHeader());
    keys[block].push_back(blocks.size());
    blocks.push_back(block);
  }
  llvm::sort(blocks, [&](auto* a, auto* b) { return keys.at(a) < keys.at(b); });
  return blocks;
}

}  // namespace

Routine FunctionTranslator::translate() {
  function_.name = plain_name(source_);
  if (source_.hasAddressTaken()) function_.symbol = symbol_of(source_);
  if (const llvm::Attribute twin = source_.getFnAttribute(kTwin); twin.isValid())
    function_.twin = tables_.function(*source_.getParent()->getFunction(twin.getValueAsString()));
  const llvm::DominatorTree dominators(source_);
  const llvm::LoopInfo loops(dominators);
  const std::vector<llvm::BasicBlock*> blocks = ordered_blocks(source_, loops);
  for (std::uint32_t i = 0; i < blocks.size(); ++i) positions_[blocks[i]] = i;

  for (llvm::BasicBlock* block : blocks) {
    function_.blocks.emplace_back();
    if (loops.isLoopHeader(block))
      function_.blocks.back().loop_end =
          positions_[block] + loops.getLoopFor(block)->getNumBlocks();
    if (const auto* before = dominators.getNode(block)->getIDom())
      place_ = function_.blocks[positions_[before->getBlock()]].place;
    translate_block(*block);
  }
  return std::move(function_);
}

void FunctionTranslator::translate_block(llvm::BasicBlock& block) {
  CodeBlock& made = function_.blocks.back();
  const auto add_parameter = [&](const llvm::Value& parameter) {
    llvm::append_range(made.parameters, values_[&parameter] = fresh(parameter.getType()));
  };
  if (block.isEntryBlock()) llvm::for_each(source_.args(), add_parameter);
  llvm::for_each(block.phis(), add_parameter);

  // An instruction that a pass has made takes the place of a neighbour.
  const auto body = llvm::make_range(block.getFirstNonPHIIt(), block.end());
  const auto placed = llvm::find_if(body, [](auto& each) { return bool(each.getDebugLoc()); });
  if (placed != body.end()) place_ = tables_.place(placed->getDebugLoc());

  for (llvm::Instruction& instruction : body) {
    if (instruction.getDebugLoc()) place_ = tables_.place(instruction.getDebugLoc());
    made.place = place_;
    if (const std::optional<std::string> text = marker_text(kFailure, instruction)) {
      made.end = CodeBlock::End::fail;
      made.detail = tables_.text(*text);
      return;
    }
    if (instruction.isTerminator()) return translate_end(instruction);
    Registers results = translate_instruction(instruction);
    values_[&instruction] = std::move(results);
  }
}

void FunctionTranslator::translate_end(llvm::Instruction& end) {
  CodeBlock& made = function_.blocks.back();
  if (const auto* branch = llvm::dyn_cast<llvm::BranchInst>(&end)) {
    made.end = branch->isConditional() ? CodeBlock::End::branch : CodeBlock::End::jump;
    if (branch->isConditional()) made.operands = value(branch->getCondition());
    for (llvm::BasicBlock* target : llvm::successors(&end))
      made.edges.push_back(edge(*end.getParent(), *target));
  } else if (const auto* leave = llvm::dyn_cast<llvm::ReturnInst>(&end)) {
    if (leave->getReturnValue() != nullptr) made.operands = value(leave->getReturnValue());
  } else {
    bug(fmt::format("a block ends in {}", end.getOpcodeName()));
  }
}

Edge FunctionTranslator::edge(llvm::BasicBlock& from, llvm::BasicBlock& to) {
  Edge made{positions_.at(&to)};
  for (const llvm::PHINode& phi : to.phis())
    llvm::append_range(made.arguments, value(phi.getIncomingValueForBlock(&from)));
  return made;
}

}  // namespace systole::detail::lift::tool
