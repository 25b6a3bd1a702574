#include "passes/guess_splits.hpp"

#include <map>

namespace systole::detail::passes {
namespace {

using namespace ir;

Splits uncut(const Types& types) {
  return map(types, [](const Type& type) { return Split(type.rank()); });
}

/// Whether its first region maps the operands to the results.
bool is_call(const Operation& operation) {
  return is_one_of(operation.op, {Op::checkpoint, Op::custom_jvp, Op::custom_vjp, Op::fused});
}

/// Each cut goes to the first axis that it divides, among those that hold some of the same
/// elements.
Split reshaped(const Mesh& mesh, const Shape& from, const Split& split, const Shape& to) {
  Split result(to.size());
  std::int64_t before = 1;
  for (std::size_t axis = 0; axis < from.size(); before *= from[axis++]) {
    for (const std::int64_t cut : split[axis]) {
      std::int64_t passed = 1;
      for (std::size_t i = 0; i < to.size() && passed < before * from[axis]; passed *= to[i++]) {
        if (passed * to[i] <= before || to[i] % mesh.size(join(result[i], Dims{cut})) != 0)
          continue;
        result[i].push_back(cut);
        break;
      }
    }
  }
  return result;
}

}  // namespace

Cuts choose_cuts(const Mesh& mesh, const Factors& factors, const Types& types,
                 const Splits& operands) {
  Cuts cuts;
  std::map<std::int64_t, Dims> chosen;
  const auto divides = [&](std::int64_t name, const Dims& axes) {
    for (std::size_t i = 0; i < types.size(); ++i) {
      for (std::size_t axis = 0; axis < types[i].rank(); ++axis) {
        if (factors.operands[i][axis] == name && types[i].shape[axis] % mesh.size(axes) != 0)
          return false;
      }
    }
    return true;
  };
  for (const bool may_sum : {false, true}) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      for (std::size_t axis = 0; axis < operands[i].size(); ++axis) {
        const std::int64_t name = factors.operands[i][axis];
        const auto has_it = [&](const Dims& names) { return contains(names, name); };
        if (name == Factors::kNone || (!may_sum && std::ranges::none_of(factors.results, has_it)))
          continue;
        for (const std::int64_t cut : operands[i][axis]) {
          if (contains(cuts.axes, cut) || !divides(name, join(chosen[name], Dims{cut}))) continue;
          chosen[name].push_back(cut);
          cuts.axes.push_back(cut);
        }
      }
    }
  }
  const auto split_of = [&](const Dims& names) {
    return map(names, [&](std::int64_t name) { return chosen[name]; });
  };
  cuts.operands = map(factors.operands, split_of);
  cuts.results = map(factors.results, split_of);
  return cuts;
}

Splits SplitGuess::of_values(const Graph& graph, const Splits& parameters) const {
  Splits splits = uncut(graph.types);
  Graph::write(splits, graph.parameters, parameters);
  for (const Instruction& each : graph.instructions)
    Graph::write(splits, each.results, of_results(graph, each, Graph::read(splits, each.operands)));
  return splits;
}

Splits SplitGuess::of_region(const Graph& region, const Splits& parameters) const {
  return Graph::read(of_values(region, parameters), region.results);
}

Splits SplitGuess::of_parameters(const Operation& operation, const Graph& region,
                                 const Splits& operands) const {
  if (operation.op == Op::cond) return drop(operands, 1);
  if (is_call(operation) && &region == operation.regions[0].get()) return operands;
  if (operation.op != Op::scan && operation.op != Op::while_loop)
    return uncut(region.parameter_types());
  const auto* scan = std::get_if<Scan>(&operation.attributes);
  const std::size_t first = scan != nullptr ? scan->constants : operation.get<While>().constants;
  const std::size_t end = scan != nullptr ? first + scan->carried : operands.size();
  Splits parameters = operands;
  for (std::size_t i = end; i < parameters.size(); ++i) parameters[i] = drop(parameters[i], 1);
  // A carry that starts as zeros, say, is cut as the first iteration leaves it.
  const Splits next = of_region(*operation.regions.back(), parameters);
  for (std::size_t i = first; i < end; ++i) {
    if (parameters[i] == Split(parameters[i].size())) parameters[i] = next[i - first];
  }
  return parameters;
}

Splits SplitGuess::of_results(const Graph& graph, const Instruction& instruction,
                              const Splits& operands) const {
  const Operation& operation = instruction.operation;
  const Types types = Graph::read(graph.types, instruction.operands);
  const Types results = Graph::read(graph.types, instruction.results);
  if (const auto factors = rule_(graph, instruction))
    return choose_cuts(mesh_, *factors, types, operands).results;
  if (is_call(operation)) return take(of_region(*operation.regions[0], operands), results.size());
  const auto of_body = [&] {
    const Graph& body = *operation.regions.back();
    return of_region(body, of_parameters(operation, body, operands));
  };
  switch (operation.op) {
    case Op::shard:
      return {operation.get<Constraint>().placement.split};
    case Op::shard_map:
      return operation.get<Blocks>().results;
    case Op::reshape:
      return {reshaped(mesh_, types[0].shape, operands[0], results[0].shape)};
    case Op::cond:
    case Op::while_loop:
      return of_body();
    case Op::scan: {
      Splits splits = of_body();
      for (std::size_t i = operation.get<Scan>().carried; i < splits.size(); ++i)
        splits[i] = join(Split(1), splits[i]);
      return splits;
    }
    default:
      return uncut(results);
  }
}

}  // namespace systole::detail::passes
