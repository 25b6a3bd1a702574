#include "cpu/passes/flatten_rows.hpp"

#include <numeric>

#include "cpu/passes/kernel_calls.hpp"
#include "cpu/passes/repetitions.hpp"

namespace systole::detail::cpu {
namespace {

using namespace ir;
using namespace passes;

/// The elementwise instructions on short rows, in groups that their values connect. A group is
/// flattened unless that stores more arrays than it has expensive steps. A mask that is reduced
/// does not count.
class RowFormulas {
 public:
  explicit RowFormulas(const Graph& graph)
      : leaders_(graph.types.size()),
        is_member_(graph.types.size()),
        leaves_(graph.types.size()),
        enters_(graph.types.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
    const Uses uses(graph);
    const Mask expands = expansions(graph);
    Dims gains(graph.types.size());
    const auto cost_of_storing = [&](Id id) { return expands[id] ? std::ssize(gains) : 1; };
    for (const Instruction& each : graph.instructions) {
      const auto& [operation, operands, results] = each;
      const bool is_own = is_candidate(graph, operation, results);
      if (is_own) is_member_[results[0]] = true;
      if (is_own && cost_of(operation.op) >= kExpensive) ++gains[results[0]];
      for (const Id id : operands) {
        if (is_own && is_member_[id]) {
          leaders_[leader(id)] = leader(results[0]);
        } else if (is_own && !is_stored(uses, id) &&
                   graph.types[repeated_value(uses, id)].size() > 1) {
          gains[results[0]] -= enters_[id] ? 0 : cost_of_storing(id);
          enters_[id] = true;
        } else if (is_member_[id]) {
          const bool is_cheap = graph.types[id].dtype == boolean && !expands[id] &&
                                kind_of(operation.op) == OpKind::reduction;
          gains[id] -= leaves_[id] || is_cheap || is_wanted_whole(graph, graph, id)
                           ? 0
                           : cost_of_storing(id);
          leaves_[id] = true;
        }
      }
    }
    for (const Id id : graph.results) leaves_[id] = true;
    for (Id id = 0; id < gains.size(); ++id) {
      if (leader(id) != id) gains[leader(id)] += gains[id];
    }
    for (Id id = 0; id < gains.size(); ++id)
      is_member_[id] = is_member_[id] && gains[leader(id)] >= 0;
  }

  bool are_none() const { return count(is_member_) == 0; }
  bool flattens(Id id) const { return is_member_[id]; }
  /// Whether anything else reads it.
  bool leaves(Id id) const { return leaves_[id]; }
  /// Whether it is an input that is not in memory yet.
  bool enters(Id id) const { return enters_[id]; }

 private:
  static bool is_candidate(const Graph& graph, const Operation& operation, const Ids& results) {
    constexpr std::int64_t kFewestElements = 1 << 14;
    return is_elementwise(operation.op) && operation.op != Op::unfused &&
           graph.types[results[0]].size() >= kFewestElements &&
           has_short_rows(graph.types[results[0]]);
  }

  Id leader(Id id) {
    while (leaders_[id] != id) id = leaders_[id] = leaders_[leaders_[id]];
    return id;
  }

  Ids leaders_;
  Mask is_member_, leaves_, enters_;
};

}  // namespace

Region flatten_rows(const Region& graph) {
  const RowFormulas formulas(*graph);
  if (formulas.are_none()) return graph;
  Values flat(graph->types.size());
  const auto rule = [&](const Rewriting& now, const Instruction& each) -> Replacement {
    if (&now.graph != graph.get() || each.results.empty() || !formulas.flattens(each.results[0]))
      return std::nullopt;
    const Id id = each.results[0];
    const Type& type = graph->types[id];
    const auto read = [&](Id operand) {
      if (flat[operand]) return flat[operand];
      const Value x = now.table[operand], source = now.table[repeated_value(now, operand)];
      if (source.type().size() == 1) return broadcast(reshape(source, {}), {type.size()}, {});
      // With the reshape outside the loop, the result may take over a donated input.
      flat[operand] =
          unary(Op::barrier,
                reshape(formulas.enters(operand) ? unary(Op::barrier, x) : x, {type.size()}));
      return flat[operand];
    };
    flat[id] = append(each.operation, map(each.operands, read))[0];
    // XLA would fuse the reshape, and then loop over the rows after all.
    if (formulas.leaves(id)) flat[id] = unary(Op::barrier, flat[id]);
    return Values{reshape(flat[id], type.shape)};
  };
  return rewrite_graph(*graph, rule);
}

}  // namespace systole::detail::cpu
