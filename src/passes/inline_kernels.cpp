#include "passes/inline_kernels.hpp"

#include "passes/rewrite.hpp"

namespace systole::detail::passes {

using namespace ir;

Region inline_kernels(const Graph& graph, bool keeps_undefined) {
  return rewrite_graph(graph, [&](const Rewriting& now, const Instruction& each) -> Replacement {
    if (each.operation.op != Op::fused) return std::nullopt;
    if (!each.operation.get<Fusion>().is_defined) {
      if (keeps_undefined) return std::nullopt;
      fail(
          "{}: runs only as a kernel on the CPU, so not in a portable module or in an executable "
          "for "
          "a mesh; call it outside that function",
          each.operation.source.function);
    }
    const Region definition = inline_kernels(*each.operation.regions[0], keeps_undefined);
    return take(now.builder.inline_graph(*definition, now.operands(each)), each.results.size());
  });
}

}  // namespace systole::detail::passes
