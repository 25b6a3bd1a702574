#include "lift/clang/prepare.hpp"

namespace systole::detail::lift::tool {

void retype_accesses(llvm::Function& function) {
  std::vector<llvm::BitCastInst*> casts;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(&instruction)) casts.push_back(cast);
  }
  for (llvm::BitCastInst* cast : casts) {
    llvm::Value* source = cast->getOperand(0);
    auto* load = llvm::dyn_cast<llvm::LoadInst>(source);
    if (load != nullptr && cast->getType()->isFPOrFPVectorTy()) {
      cast->replaceAllUsesWith(
          llvm::IRBuilder<>(load).CreateLoad(cast->getType(), load->getPointerOperand()));
    } else if (source->getType()->isFPOrFPVectorTy()) {
      for (llvm::Use& use : llvm::make_early_inc_range(cast->uses())) {
        if (llvm::isa<llvm::StoreInst>(use.getUser())) use.set(source);
      }
    }
  }
  llvm::SmallVector<llvm::WeakTrackingVH> unused(casts.begin(), casts.end());
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused);
}

}  // namespace systole::detail::lift::tool
