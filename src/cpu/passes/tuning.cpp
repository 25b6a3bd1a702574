#include "cpu/passes/tuning.hpp"

namespace systole::detail::cpu {

using namespace ir;

bool has_kernels(const Graph& graph) {
  return contains(graph, Op::fused) || contains(graph, Op::kernel);
}

bool has_large_fusion(const Graph& graph) {
  return contains(graph, [](const Operation& each) { return each.source.function == "lifted"; });
}

Tuning tuning_for(const Graph& graph) {
  // Beside kernels the processor runs its widest vectors anyway, so they cost it no clock rate.
  return {.wide_vectors = has_kernels(graph) || contains(graph, Op::outline),
          .older_generator = has_large_fusion(graph)};
}

}  // namespace systole::detail::cpu
