#include "passes/hoist_invariants.hpp"

#include "passes/rewrite.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

/// It may run though the loop does not, and alone though the other devices' loops do not.
bool may_move(const Operation& operation) {
  const OpKind kind = kind_of(operation.op);
  return kind != OpKind::control && kind != OpKind::effect && kind != OpKind::collective &&
         !contains(operation, Op::while_loop);
}

/// XLA fuses the others with their readers, at less than the cost of reading their results.
bool is_worth_keeping(const Graph& body, const Instruction& instruction) {
  constexpr std::int64_t kLarge = 4096;
  const int cost = cost_of(instruction.operation.op);
  return cost >= kHeavy ||
         (cost >= kExpensive && body.types[instruction.operands[0]].size() >= kLarge);
}

/// The latest such values, of those that follow from the constants.
Ids choose_invariants(const Graph& body, std::size_t constants, std::size_t budget) {
  Mask fixed(body.types.size());
  for (const Id id : take(body.parameters, constants)) fixed[id] = true;
  for (const auto& [operation, operands, results] : body.instructions) {
    const bool is_fixed =
        may_move(operation) && count(Graph::read(fixed, operands)) == operands.size();
    for (const Id id : results) fixed[id] = is_fixed;
  }
  Ids chosen;
  Mask read_inside(body.types.size());
  for (const Id id : body.results) read_inside[id] = true;
  for (auto it = body.instructions.rbegin(); it != body.instructions.rend(); ++it) {
    const Ids read = pick(it->results, Graph::read(read_inside, it->results));
    if (read.empty() && !has_effects(it->operation)) continue;
    std::size_t bytes = 0;
    for (const Id id : read) bytes += body.types[id].bytes();
    if (!read.empty() && fixed[read[0]] && is_worth_keeping(body, *it) && bytes <= budget) {
      budget -= bytes;
      chosen = join(chosen, read);
    } else {
      for (const Id id : it->operands) read_inside[id] = true;
    }
  }
  return chosen;
}

/// The region with more constants in front, which stand in for the `replaced` values.
Region with_constants(const Graph& region, const Types& types, const Ids& replaced) {
  return make_region(join(types, region.parameter_types()), [&](Builder& builder, const Values& v) {
    Values table(region.types.size());
    Graph::write(table, region.parameters, drop(v, types.size()));
    for (const auto& [operation, operands, results] : region.instructions) {
      Graph::write(table, results, builder.apply(operation, Graph::read(table, operands)));
      for (std::size_t i = 0; i < replaced.size(); ++i) {
        if (std::ranges::count(results, replaced[i]) > 0) table[replaced[i]] = v[i];
      }
    }
    return Graph::read(table, region.results);
  });
}

Replacement hoist_from(const Rewriting& now, const Instruction& instruction, std::size_t budget) {
  if (!is_loop(instruction.operation)) return std::nullopt;
  Operation loop = instruction.operation;
  std::size_t& constants = loop.op == Op::scan ? std::get<Scan>(loop.attributes).constants
                                               : std::get<While>(loop.attributes).constants;
  const Region body = loop.regions.back();
  const Ids chosen = choose_invariants(*body, constants, budget);
  if (chosen.empty()) return std::nullopt;
  const Values operands = now.operands(instruction);
  const Values hoisted = now.builder.inline_graph(
      *excerpt(*body, take(body->parameters, constants), chosen), take(operands, constants));
  constants += chosen.size();
  for (Region& region : loop.regions)
    region = with_constants(*region, types_of(hoisted),
                            &region == &loop.regions.back() ? chosen : Ids());
  return now.builder.apply(loop, join(hoisted, operands));
}

}  // namespace

Region hoist_invariants(const Graph& graph, std::size_t budget) {
  return rewrite_graph(graph, [&](const Rewriting& now, const Instruction& instruction) {
    return hoist_from(now, instruction, budget);
  });
}

}  // namespace systole::detail::passes
