#include "cpu/passes/isolate_checkpoints.hpp"

#include "primitives/ops.hpp"
#include "primitives/regions.hpp"

namespace systole::detail::cpu {
namespace {

using namespace ir;

constexpr auto is_recomputation = [](const Operation& operation) {
  return operation.op == Op::checkpoint && operation.get<Checkpoint>().barrier;
};

/// No square leaves 2 when divided by 4. The number comes from all the operands, so it is a
/// constant only if they all are.
Value opaque_truth(Builder& builder, const Values& operands) {
  Value number = zeros(builder, {u32, {}});
  for (const Value x : operands) {
    if (x.type().size() == 0) continue;
    const Value first = slice(x, {Dims(x.rank(), 0), Dims(x.rank(), 1), Dims(x.rank(), 1)});
    number = number + convert(reshape(first, {}), u32);
  }
  return is_zero((number * number) & full_like(number, 2));
}

}  // namespace

Region isolate_checkpoints(const Region& graph) {
  if (!contains(*graph, is_recomputation)) return graph;
  return make_region(graph->parameter_types(), [&](Builder& builder, const Values& parameters) {
    Values table(graph->types.size());
    Graph::write(table, graph->parameters, parameters);
    for (const Instruction& instruction : graph->instructions) {
      Operation operation = instruction.operation;
      for (Region& region : operation.regions) region = isolate_checkpoints(region);
      const Values operands = Graph::read(table, instruction.operands);
      const auto run = [&](Builder& inner, const Values&) {
        return inner.inline_graph(*operation.regions[0], operands);
      };
      const auto skip = [&](Builder& inner, const Values&) {
        return or_zeros(inner, Values(instruction.results.size()),
                        graph->types_of(instruction.results));
      };
      Graph::write(table, instruction.results,
                   is_recomputation(operation)
                       ? cond(builder, opaque_truth(builder, operands), run, skip)
                       : builder.apply(operation, operands));
    }
    return Graph::read(table, graph->results);
  });
}

}  // namespace systole::detail::cpu
