#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "lift/clang/failure_sites.hpp"
#include "lift/clang/markers.hpp"
#include "lift/clang/prepare.hpp"

namespace systole::detail::lift::tool {
namespace {

using Functions = std::set<const llvm::Function*>;
using BlockSet = llvm::SmallPtrSet<const llvm::BasicBlock*, 32>;

/// Adds to `found` the functions that `holds` is true of, until no caller of one is left to add.
template <class Predicate>
void grow(Functions& found, const llvm::Module& module, Predicate holds) {
  llvm::SetVector<const llvm::Function*> pending;
  for (const llvm::Function& function : module) {
    if (!function.isDeclaration()) pending.insert(&function);
  }
  while (!pending.empty()) {
    const llvm::Function* function = pending.pop_back_val();
    if (found.contains(function) || !holds(*function)) continue;
    found.insert(function);
    for (const llvm::User* user : function->users()) {
      if (const auto* call = llvm::dyn_cast<llvm::CallBase>(user))
        pending.insert(call->getFunction());
    }
  }
}

struct FailureAnalysis {
  Functions throwing;
  Doomed doomed;

  explicit FailureAnalysis(const llvm::Module& module) {
    grow(throwing, module, [&](const llvm::Function& function) {
      return llvm::any_of(llvm::instructions(function),
                          [&](const llvm::Instruction& each) { return may_throw(each); });
    });
    grow(doomed, module, [&](const llvm::Function& function) {
      return !returning(function).contains(&function.getEntryBlock());
    });
  }

  bool may_throw(const llvm::Instruction& instruction) const {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call == nullptr || call->doesNotThrow()) return false;
    const llvm::Function* callee = call->getCalledFunction();
    return callee == nullptr || callee->isDeclaration() || throwing.contains(callee);
  }

  /// The blocks from whose start a return can be reached, if need be by catching an exception.
  BlockSet returning(const llvm::Function& function) const {
    BlockSet blocks;
    std::vector<const llvm::BasicBlock*> pending;
    for (const llvm::BasicBlock& block : function) {
      if (llvm::isa<llvm::ReturnInst>(block.back()) && !fatal_call(block, doomed))
        pending.push_back(&block);
    }
    while (!pending.empty()) {
      const llvm::BasicBlock* block = pending.back();
      pending.pop_back();
      if (!blocks.insert(block).second) continue;
      for (const llvm::BasicBlock* before : llvm::predecessors(block)) {
        const llvm::CallBase* fatal = fatal_call(*before, doomed);
        const bool passes = block->isLandingPad()
                                ? may_throw(before->back()) && (!fatal || fatal == &before->back())
                                : !fatal;
        if (passes) pending.push_back(before);
      }
    }
    return blocks;
  }
};

/// Whether a device can surely run the block, to tell apart the failures that follow it.
bool only_decides(const llvm::BasicBlock& block) {
  return llvm::all_of(block, [](const llvm::Instruction& instruction) {
    if (instruction.isLifetimeStartOrEnd() || llvm::isa<llvm::AllocaInst>(instruction)) return true;
    if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      return llvm::isa<llvm::AllocaInst, llvm::Argument>(
          llvm::getUnderlyingObject(load->getPointerOperand()));
    }
    return !llvm::isa<llvm::CallBase>(instruction) && !instruction.mayHaveSideEffects();
  });
}

/// Of an instruction that is not cut away.
bool is_caught(const llvm::Instruction& instruction, const FailureAnalysis& analysis,
               const BlockSet& returning) {
  if (const auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&instruction))
    return analysis.may_throw(*invoke) && returning.contains(invoke->getUnwindDest());
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && call->getCalledOperand()->getName() == "__cxa_allocate_exception";
}

struct Cut {
  llvm::BasicBlock* block;
  std::string text;
  llvm::DILocation* place;
};

/// It changes nothing but to add refusals, since the texts come from the bodies of other functions.
void plan(llvm::Function& function, const FailureAnalysis& analysis, std::vector<Cut>& cuts) {
  const BlockSet returning = analysis.returning(function);
  llvm::SetVector<llvm::BasicBlock*> kept;
  kept.insert(&function.getEntryBlock());
  for (std::size_t next = 0; next < kept.size(); ++next) {
    llvm::BasicBlock* block = kept[next];
    if (!returning.contains(block)) {
      const std::vector<FailureSite> sites = failure_sites(*block, analysis.doomed);
      if (sites.size() == 1 || !only_decides(*block)) {
        cuts.push_back({block, text_of(sites), place_of(sites)});
        continue;
      }
    }
    for (llvm::Instruction& instruction : *block) {
      if (!is_caught(instruction, analysis, returning)) continue;
      add_marker(kRefusal,
                 "catches an exception, which a device cannot do; test for the condition before "
                 "the call, or let the exception leave the lifted function",
                 instruction);
    }
    for (llvm::BasicBlock* successor : llvm::successors(block)) {
      if (!successor->isLandingPad()) kept.insert(successor);
    }
  }
}

}  // namespace

void cut_failures(llvm::Module& module) {
  const FailureAnalysis analysis(module);
  std::vector<Cut> cuts;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) plan(function, analysis, cuts);
  }
  for (const Cut& cut : cuts) {
    llvm::changeToUnreachable(cut.block->getFirstNonPHI());
    add_marker(kFailure, cut.text, cut.block->back()).setDebugLoc(cut.place);
  }
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    for (llvm::BasicBlock& block : function) {
      if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&block.back()))
        llvm::changeToCall(invoke);
    }
    llvm::EliminateUnreachableBlocks(function);
    function.setPersonalityFn(nullptr);
  }
}

}  // namespace systole::detail::lift::tool
