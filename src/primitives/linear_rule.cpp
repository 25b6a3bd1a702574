#include "primitives/linear_rule.hpp"

#include "primitives/interpret.hpp"
#include "primitives/ops.hpp"
#include "primitives/regions.hpp"

namespace systole::detail::ir {
namespace {

/// Whether a value depends on the seeds in a way that has no derivative, as through `sign`.
bool has_flat_part(const Graph& graph, const Mask& seeds) {
  Graph showing = *without_effects(graph);
  for (const Instruction& instruction : showing.instructions)
    showing.results = join(std::move(showing.results), instruction.results);
  const Mask perturbed = perturbed_results(showing, seeds);
  return either(perturbed, mapped_results(showing, seeds)) != perturbed;
}

/// The real part of the sum of products, which is what transposition keeps.
Value paired(Builder& builder, const Values& cotangents, const Values& tangents, DType dtype) {
  Value total = zeros(builder, {dtype, {}});
  for (std::size_t i = 0; i < tangents.size(); ++i) {
    if (!tangents[i]) continue;
    total =
        total + convert(sum(cotangents[i] * tangents[i], sequence(0, tangents[i].rank())), dtype);
  }
  return total;
}

}  // namespace

std::optional<LinearRule> as_linear(const Graph& graph, const Values& known, const Mask& seeded,
                                    const Mask& wanted, Builder& builder) {
  const Mask perturbed = join(Mask(known.size()), seeded);
  if (has_flat_part(graph, perturbed)) return std::nullopt;
  const Linearization parts = linearize(graph, perturbed, wanted);
  // A linear function has the same derivative everywhere. Batching tells what depends on what.
  if (count(drop(mapped_results(*parts.primal, perturbed), wanted.size())) > 0) return std::nullopt;
  const Values anywhere =
      or_zeros(builder, join(known, Values(seeded.size())), graph.parameter_types());
  return LinearRule{
      drop(builder.inline_graph(*without_effects(*parts.primal), anywhere), wanted.size()),
      // The rule's factors seemed constant just now, but they are slopes, whose zeros are not
      // exact.
      with_operations(*parts.linear, [](Operation& each) {
        if (each.op == Op::scale) each.op = Op::multiply;
      })};
}

Values tangents_by_rows(const Graph& backward, const Values& known, const Mask& wanted,
                        const Values& tangents, Builder& builder) {
  constexpr std::int64_t kMostRows = 10'000;
  const Region rule = without_effects(backward);
  const Types results = drop(backward.parameter_types(), known.size());
  return map(pick(sequence(0, results.size()), wanted), [&](std::int64_t which) {
    const Type& type = results[which];
    if (type.size() > kMostRows) {
      fail(
          "custom_vjp: in forward mode, a rule that is not linear, or that has a while_loop, runs "
          "once for each element of the result, at most {} times, got {}; use reverse mode, or "
          "wrap a custom_jvp in the custom_vjp",
          kMostRows, type);
    }
    const Type counter{i32, {type.size()}};
    const auto row = [&](Builder& inner, const Values& v) {
      const auto along = [&](Value direction) {
        Values seeds(results.size());
        seeds[which] = as_seed(reshape(direction, type.shape));
        return paired(inner,
                      inner.inline_graph(*rule, join(known, or_zeros(inner, seeds, results))),
                      tangents, real_of(type.dtype));
      };
      const Value unit = convert(equal(iota(inner, counter, 0), broadcast(v[0], counter.shape, {})),
                                 real_of(type.dtype));
      const Value real = along(convert(unit, type.dtype));
      if (!is_complex(type.dtype)) return Values{real};
      return Values{
          binary(Op::complex, real, -along(binary(Op::complex, full_like(unit, 0), unit)))};
    };
    return reshape(scan(builder, type.size(), {}, {iota(builder, counter, 0)}, row)[0], type.shape);
  });
}

}  // namespace systole::detail::ir
