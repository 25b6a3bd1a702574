#include "lift/clang/library_calls.hpp"

namespace systole::detail::lift::tool {
namespace {

void replace(llvm::IntrinsicInst& call) {
  llvm::IRBuilder<> builder(&call);
  llvm::Type* real = call.getArgOperand(0)->getType();
  std::vector<llvm::Value*> arguments(call.arg_begin(), call.arg_end());
  const bool is_frexp = call.getIntrinsicID() == llvm::Intrinsic::frexp;
  if (is_frexp) {
    arguments.push_back(llvm::IRBuilder<>(&call.getFunction()->getEntryBlock().front())
                            .CreateAlloca(builder.getInt32Ty()));
  }
  std::vector<llvm::Type*> types;
  types.reserve(arguments.size());
  for (const llvm::Value* argument : arguments) types.push_back(argument->getType());

  const llvm::StringRef name =
      llvm::Intrinsic::getBaseName(call.getIntrinsicID()).split('.').second;
  const llvm::FunctionCallee callee = call.getModule()->getOrInsertFunction(
      name.str() + (real->isFloatTy() ? "f" : ""),
      llvm::FunctionType::get(is_frexp ? real : call.getType(), types, false));
  llvm::Value* result = builder.CreateCall(callee, arguments);
  if (is_frexp) {
    result = builder.CreateInsertValue(llvm::PoisonValue::get(call.getType()), result, 0);
    result = builder.CreateInsertValue(
        result, builder.CreateLoad(builder.getInt32Ty(), arguments.back()), 1);
  }
  call.replaceAllUsesWith(result);
  call.eraseFromParent();
}

}  // namespace

void restore_library_calls(llvm::Module& module) {
  namespace intrinsic = llvm::Intrinsic;
  for (llvm::Function& function : module) {
    if (!llvm::is_contained({intrinsic::frexp, intrinsic::ldexp, intrinsic::lround,
                             intrinsic::llround, intrinsic::lrint, intrinsic::llrint},
                            function.getIntrinsicID())) {
      continue;
    }
    const llvm::Type* real = function.getArg(0)->getType();
    if (!real->isFloatTy() && !real->isDoubleTy()) continue;
    for (llvm::User* user : llvm::make_early_inc_range(function.users()))
      replace(*llvm::cast<llvm::IntrinsicInst>(user));
  }
}

}  // namespace systole::detail::lift::tool
