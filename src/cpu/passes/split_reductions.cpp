#include "cpu/passes/split_reductions.hpp"

#include "cpu/passes/formula.hpp"
#include "cpu/passes/outline_loops.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::cpu {
namespace {

using namespace ir;
using namespace passes;

/// Each part is a stream of memory for the processor to follow.
constexpr std::int64_t kMostParts = 8;
constexpr std::int64_t kFewestParts = 4;
/// XLA would fuse the parts into a reduction of up to 32 entries, which it does not vectorise.
constexpr std::int64_t kNarrowestPart = 48;
/// Fewer terms stay in the cache, and a loop over them can be outlined.
constexpr std::int64_t kFewestTerms = kMostOutlinedElements + 1;

/// The axis to cut, which is the longest; or none if the reduction should stay as it is.
std::optional<std::int64_t> axis_to_split(const Type& terms, const Dims& axes) {
  if (terms.size() < kFewestTerms) return std::nullopt;
  const std::int64_t axis =
      std::ranges::max(axes, {}, [&](std::int64_t each) { return terms.shape[each]; });
  if (terms.shape[axis] < kFewestParts * kNarrowestPart) return std::nullopt;
  return axis;
}

/// The summed axes of a product whose factors have no others but a common batch.
Dims inner_product_axes(const Graph& graph, const Instruction& dot) {
  const Type& x = graph.types[dot.operands[0]];
  const auto& c = dot.operation.get<Contraction>();
  const bool is_inner = x == graph.types[dot.operands[1]] && c.lhs_contracted == c.rhs_contracted &&
                        c.lhs_batch == c.rhs_batch &&
                        c.lhs_batch == other_axes(x.rank(), c.lhs_contracted);
  return is_inner ? c.lhs_contracted : Dims();
}

/// The axes that an instruction reduces, if this pass replaces it.
Dims long_axes(const Graph& graph, const Instruction& instruction) {
  const Operation& operation = instruction.operation;
  const bool is_product = operation.op == Op::dot;
  if (!is_product && kind_of(operation.op) != OpKind::reduction) return {};
  const Type& terms = graph.types[instruction.operands[0]];
  if (is_complex(terms.dtype) || terms.dtype == f16 || terms.dtype == bf16 ||
      (is_product && terms.dtype == boolean))
    return {};
  const Dims axes = is_product ? inner_product_axes(graph, instruction) : operation.get<Dims>();
  if (axes.empty()) return {};
  // XLA adds the terms of an inner product one by one, so even a sum that is not split is faster.
  const bool is_vector = is_product && terms.rank() == 1 && terms.size() >= kNarrowestPart;
  return is_vector || axis_to_split(terms, axes) ? axes : Dims();
}

struct AxisPart {
  std::int64_t axis, start, stop;

  Value of(Value whole) const { return slice_axis(whole, axis, start, stop); }

  /// Of each root, whose shape is `whole`.
  Values of(const Rewriting& now, const Formula& formula, Shape whole) const {
    whole[axis] = stop - start;
    return formula.evaluate([&](Id id) { return of(now.table[id]); },
                            [&](Value x, const Dims& axes) {
                              if (contains(axes, axis))
                                x = slice_axis(x, std::ranges::find(axes, axis) - axes.begin(),
                                               start, stop);
                              return broadcast(x, whole, axes);
                            });
  }
};

/// Reduces terms of the given type, of which `terms` gives any part.
Value reduce_in_parts(Op op, const Type& type, const Dims& axes, std::int64_t axis,
                      FunctionRef<Value(const AxisPart&)> terms) {
  const Op combine = op == Op::reduce_sum   ? Op::add
                     : op == Op::reduce_max ? Op::maximum
                                            : Op::minimum;
  const std::int64_t extent = type.shape[axis];
  const std::int64_t count = std::min(kMostParts, extent / kNarrowestPart);
  const std::int64_t width = extent / count;
  Values parts = map(sequence(0, count),
                     [&](std::int64_t i) { return terms({axis, i * width, (i + 1) * width}); });
  // In pairs, which keeps rounding errors small.
  for (std::size_t i = 0; i + 1 < parts.size(); i += 2)
    parts.push_back(binary(combine, parts[i], parts[i + 1]));
  const Value partial = unary(Op::barrier, parts.back());

  const std::optional<std::int64_t> next = axis_to_split(partial.type(), axes);
  const Value total = next ? reduce_in_parts(op, partial.type(), axes, *next,
                                             [&](const AxisPart& part) { return part.of(partial); })
                           : reduce(op, partial, axes);
  if (count * width == extent) return total;
  return binary(combine, total, reduce(op, terms({axis, count * width, extent}), axes));
}

Replacement split_reduction(const Rewriting& now, const Instruction& instruction) {
  const Dims axes = long_axes(now.graph, instruction);
  if (axes.empty()) return std::nullopt;
  const Type& type = now.graph.types[instruction.operands[0]];
  const bool is_product = instruction.operation.op == Op::dot;
  const std::optional<std::int64_t> axis = axis_to_split(type, axes);
  if (!axis) return Values{sum(append({Op::multiply}, now.operands(instruction))[0], axes)};
  const Formula formula(now, instruction.operands);
  const auto terms = [&](const AxisPart& part) {
    const Values v = part.of(now, formula, type.shape);
    return is_product ? v[0] * v[1] : v[0];
  };
  return Values{reduce_in_parts(is_product ? Op::reduce_sum : instruction.operation.op, type, axes,
                                *axis, terms)};
}

}  // namespace

bool can_split(const Type& terms, const Dims& axes) {
  return !axes.empty() && axis_to_split(terms, axes);
}

bool has_long_reductions(const Graph& graph) {
  return std::ranges::any_of(graph.instructions, [&](const Instruction& each) {
    return !long_axes(graph, each).empty() ||
           (kind_of(each.operation.op) == OpKind::control &&
            std::ranges::any_of(each.operation.regions,
                                [](const Region& region) { return has_long_reductions(*region); }));
  });
}

Region split_reductions(const Graph& graph) { return rewrite_graph(graph, &split_reduction); }

}  // namespace systole::detail::cpu
