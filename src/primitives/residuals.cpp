#include "primitives/residuals.hpp"

#include "primitives/excerpt.hpp"
#include "primitives/kind.hpp"

namespace systole::detail::ir {
namespace {

/// A discrete operation is left out: computed a second time, it might round to another branch.
bool is_worth_repeating(Op op) { return cost_of(op) <= kCheap && kind_of(op) != OpKind::discrete; }

}  // namespace

Linearization with_fewer_residuals(const Linearization& body, const Scan& scan,
                                   std::size_t results) {
  const Graph& primal = *body.primal;
  const Ids residuals = drop(primal.results, results);
  const Mask varies = dependents(
      primal, join(Mask(scan.constants), Mask(primal.parameters.size() - scan.constants, true)));

  // What the linear graph can have, and which of that it makes itself.
  Mask at_hand = invert(varies), remade(at_hand.size()), is_y(at_hand.size());
  for (const Id id : drop(take(primal.results, results), scan.carried))
    at_hand[id] = is_y[id] = true;
  for (const Id id : join(residuals, drop(primal.parameters, scan.constants + scan.carried)))
    at_hand[id] = true;
  for (const auto& [operation, operands, made] : primal.instructions) {
    const bool is_cheap =
        cost_of(operation.op) == kFree || (is_worth_repeating(operation.op) && varies[made[0]]);
    if (is_cheap && !is_y[made[0]] && count(Graph::read(at_hand, operands)) == operands.size())
      at_hand[made[0]] = remade[made[0]] = true;
  }

  Mask wanted(at_hand.size());
  for (const Id id : residuals) wanted[id] = true;
  for (auto it = primal.instructions.rbegin(); it != primal.instructions.rend(); ++it) {
    if (it->results.empty() || !remade[it->results[0]] || !wanted[it->results[0]]) continue;
    for (const Id id : it->operands) wanted[id] = true;
  }
  Ids kept;
  for (Id id = 0; id < wanted.size(); ++id) {
    if (wanted[id] && !remade[id]) kept.push_back(id);
  }

  Graph storing = primal;
  storing.results = join(take(primal.results, results), kept);
  const Types tangents = drop(body.linear->parameter_types(), residuals.size());
  return {
      std::make_shared<const Graph>(std::move(storing)),
      make_region(join(primal.types_of(kept), tangents), [&](Builder& builder, const Values& v) {
        const Values all =
            builder.inline_graph(*excerpt(primal, kept, residuals), take(v, kept.size()));
        return builder.inline_graph(*body.linear, join(all, drop(v, kept.size())));
      })};
}

}  // namespace systole::detail::ir
