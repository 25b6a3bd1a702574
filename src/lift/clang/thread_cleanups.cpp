#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "lift/clang/prepare.hpp"

namespace systole::detail::lift::tool {
namespace {

/// Clang stores a number for each way out in a variable of this name.
bool is_slot(const llvm::Value* address) { return address->getName() == "cleanup.dest.slot"; }

bool is_destination(const llvm::Value* value) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(value);
  return load != nullptr && is_slot(load->getPointerOperand());
}

/// Where the block goes when the slot holds `way`. Null if it does more than end lives and go on.
llvm::BasicBlock* passes_to(llvm::BasicBlock& block, llvm::ConstantInt* way) {
  for (const llvm::Instruction& instruction : block) {
    if (!instruction.isTerminator() && !instruction.isLifetimeStartOrEnd() &&
        !is_destination(&instruction)) {
      return nullptr;
    }
  }
  auto* choice = llvm::dyn_cast<llvm::SwitchInst>(block.getTerminator());
  if (choice != nullptr && is_destination(choice->getCondition()))
    return choice->findCaseValue(way)->getCaseSuccessor();
  return block.getName().starts_with("cleanup") ? block.getSingleSuccessor() : nullptr;
}

void thread(llvm::BranchInst& jump, llvm::ConstantInt* way) {
  llvm::SmallPtrSet<llvm::BasicBlock*, 8> passed;
  while (passed.insert(jump.getSuccessor(0)).second) {
    llvm::BasicBlock* next = passes_to(*jump.getSuccessor(0), way);
    if (next == nullptr || !next->phis().empty()) return;
    for (const llvm::Instruction& instruction : *jump.getSuccessor(0)) {
      if (instruction.isLifetimeStartOrEnd()) instruction.clone()->insertBefore(&jump);
    }
    jump.setSuccessor(0, next);
  }
}

}  // namespace

void thread_cleanups(llvm::Function& function) {
  for (llvm::BasicBlock& block : function) {
    auto* jump = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    auto* store = llvm::dyn_cast_or_null<llvm::StoreInst>(block.getTerminator()->getPrevNode());
    if (!jump || jump->isConditional() || !store || !is_slot(store->getPointerOperand())) continue;
    if (auto* way = llvm::dyn_cast<llvm::ConstantInt>(store->getValueOperand())) thread(*jump, way);
  }
  // Switches remain where destructors run. A default that Clang knows is never taken is no failure.
  for (llvm::BasicBlock& block : function) {
    auto* choice = llvm::dyn_cast<llvm::SwitchInst>(block.getTerminator());
    if (!choice || !is_destination(choice->getCondition()) || choice->getNumCases() == 0) continue;
    if (choice->getDefaultDest()->getName() != "unreachable") continue;
    choice->setDefaultDest(choice->case_begin()->getCaseSuccessor());
    choice->removeCase(choice->case_begin());
  }
  llvm::EliminateUnreachableBlocks(function);
}

}  // namespace systole::detail::lift::tool
