#include "compile/tuned_for_cpu.hpp"

#include "compile/backend.hpp"
#include "cpu/kernels/selection.hpp"
#include "cpu/kernels/spread.hpp"
#include "cpu/passes/tuning.hpp"
#include "cpu/plugin/compile.hpp"
#include "pjrt/identity.hpp"

namespace systole::detail {
namespace {

std::string software_identity() {
  return fmt::format("{} {}", pjrt::library_identity(compiler::client().plugin().address()),
                     pjrt::library_identity(reinterpret_cast<const void*>(&software_identity)));
}

}  // namespace

std::shared_ptr<const pjrt::Executable> TunedForCpu::compile(std::int64_t partitions) const {
  // Even the portable module may call a kernel, so they are registered first.
  if (!cpu::kernels_run() || software != software_identity()) return nullptr;
  return cpu::compile_module(module, compiler::client(), partitions, tuning);
}

std::vector<std::shared_ptr<const pjrt::Executable>> TunedForCpu::load_parts() const {
  return ir::map(parts, [](const Part& part) {
    return kernels::load_subprogram(part.module, pjrt::Serialized{part.code});
  });
}

TunedForCpu tuned_for_cpu(const ir::Graph& graph, std::string module) {
  TunedForCpu tuned{software_identity(), std::move(module), cpu::tuning_for(graph)};
  for (const auto& [text, program] : kernels::compile_subprograms(graph))
    tuned.parts.push_back({text, program->serialize()});
  return tuned;
}

}  // namespace systole::detail
