#include "passes/inline_kernels.hpp"

#include "primitives/builder.hpp"

namespace systole::detail::passes {

using namespace ir;

Region inline_kernels(const Region& graph) {
  if (!contains(*graph, Op::fused)) return graph;
  return make_region(graph->parameter_types(), [&](Builder& builder, const Values& parameters) {
    Values table(graph->types.size());
    Graph::write(table, graph->parameters, parameters);
    for (auto [operation, operands, results] : graph->instructions) {
      for (Region& region : operation.regions) region = inline_kernels(region);
      const Values inputs = Graph::read(table, operands);
      Graph::write(table, results,
                   operation.op == Op::fused
                       ? take(builder.inline_graph(*operation.regions[0], inputs), results.size())
                       : builder.apply(operation, inputs));
    }
    return Graph::read(table, graph->results);
  });
}

}  // namespace systole::detail::passes
