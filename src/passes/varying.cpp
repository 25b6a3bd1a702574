#include "passes/varying.hpp"

#include "primitives/loop.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

struct Analysis {
  const Mesh& mesh;
  std::int64_t axis;

  Mask of_graph(const Graph& graph, const Mask& parameters) const {
    Mask table(graph.types.size());
    Graph::write(table, graph.parameters, parameters);
    for (const auto& [operation, operands, results] : graph.instructions)
      Graph::write(table, results, of(operation, Graph::read(table, operands), results.size()));
    return Graph::read(table, graph.results);
  }

  /// Of a loop or a branch on which the devices disagree.
  Mask diverged(const Operation& operation, std::size_t results) const {
    const auto exchanges = [](const Operation& inner) {
      return std::holds_alternative<Collective>(inner.attributes) && inner.op != Op::axis_index;
    };
    if (contains(operation, exchanges)) {
      fail(
          "shard_map: a {} holds a collective, but its condition may differ along `{}`, so the "
          "devices would wait for each other for ever; take the condition from a psum, or move the "
          "collective out",
          to_string(operation.op), mesh.names[axis]);
    }
    return Mask(results, true);
  }

  Mask of(const Operation& operation, const Mask& operands, std::size_t results) const {
    const auto& regions = operation.regions;
    const auto through = [&](std::size_t region) {
      return [&, region](const Mask& given) { return of_graph(*regions[region], given); };
    };
    if (const auto* exchange = std::get_if<Collective>(&operation.attributes)) {
      if (contains(exchange->axes, axis))
        return {operation.op != Op::all_reduce && operation.op != Op::all_gather};
    } else if (const auto* scan = std::get_if<Scan>(&operation.attributes)) {
      return settle(operands, scan->constants, scan->carried, through(0)).results;
    } else if (const auto* loop = std::get_if<While>(&operation.attributes)) {
      const Marks settled = settle(operands, loop->constants, results, through(1));
      return through(0)(settled.parameters)[0] ? diverged(operation, results) : settled.results;
    } else if (operation.op == Op::cond) {
      if (operands[0]) return diverged(operation, results);
      Mask any(results);
      for (const Region& branch : regions) any = either(any, of_graph(*branch, drop(operands, 1)));
      return any;
    } else if (!regions.empty()) {
      return take(through(0)(operands), results);
    }
    return Mask(results, count(operands) > 0);
  }
};

}  // namespace

Mask varying_results(const Graph& graph, const Mask& varying, const Mesh& mesh, std::int64_t axis) {
  return Analysis{mesh, axis}.of_graph(graph, varying);
}

}  // namespace systole::detail::passes
