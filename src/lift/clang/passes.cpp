#include <llvm/Passes/PassBuilder.h>

#include "lift/clang/prepare.hpp"

namespace systole::detail::lift::tool {

struct LlvmPasses::State {
  llvm::PassBuilder builder;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  std::map<std::string, llvm::FunctionPassManager> pipelines;
};

LlvmPasses::LlvmPasses() : state_(std::make_unique<State>()) {
  auto& [builder, loops, functions, components, modules, pipelines] = *state_;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);
}

LlvmPasses::~LlvmPasses() = default;

void LlvmPasses::run(llvm::Function& function, const std::string& pipeline) {
  const auto [entry, is_new] = state_->pipelines.try_emplace(pipeline);
  if (is_new) {
    if (llvm::Error error = state_->builder.parsePassPipeline(entry->second, pipeline))
      bug(llvm::toString(std::move(error)));
  }
  entry->second.run(function, state_->functions);
  // Our own passes would leave the analyses stale.
  state_->functions.clear(function, function.getName());
}

}  // namespace systole::detail::lift::tool
