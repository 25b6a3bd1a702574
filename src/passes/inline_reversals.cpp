#include "passes/inline_reversals.hpp"

#include "passes/rewrite.hpp"

namespace systole::detail::passes {

using namespace ir;

Region inline_reversals(const Graph& graph) {
  return rewrite_graph(graph, [](const Rewriting& now, const Instruction& each) -> Replacement {
    if (each.operation.op != Op::reverse_loop) return std::nullopt;
    return now.builder.inline_graph(*each.operation.regions[0], now.operands(each));
  });
}

}  // namespace systole::detail::passes
