#include "primitives/cumulative.hpp"

#include "primitives/interpret.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::ir {
namespace {

Value combined(Op combine, Value x, Value y) {
  const Value result = binary(combine, x, y);
  if (combine == Op::add || combine == Op::multiply || !is_float(x.dtype())) return result;
  // XLA drops a NaN when it folds the maximum of constants.
  return select(is_nan(x) | is_nan(y), unary(Op::stop_gradient, x + y), result);
}

/// Blelloch's scan: twice the work of a loop, at a depth of 2 log n.
Value scan_in_pairs(Op combine, Value x, std::int64_t axis) {
  const std::int64_t size = x.shape()[axis];
  if (size < 2) return x;
  const Value early = slice_axis(x, axis, 0, size - 1, 2);
  const Value odd =
      scan_in_pairs(combine, combined(combine, early, slice_axis(x, axis, 1, size, 2)), axis);
  Values even = {slice_axis(x, axis, 0, 1)};
  if (size > 2) {
    const Value before = slice_axis(odd, axis, 0, (size - 1) / 2);
    even.push_back(combined(combine, before, slice_axis(x, axis, 2, size, 2)));
  }
  return interleaved(concatenate(even, axis), odd, axis);
}

Region by_pairs(const Accumulation& how, const Type& type) {
  return make_region({type}, [&](Builder&, const Values& v) {
    const Dims flipped = how.reverse ? Dims{how.axis} : Dims{};
    return Values{reverse(scan_in_pairs(how.combine, reverse(v[0], flipped), how.axis), flipped)};
  });
}

/// Each result has the derivative of the last element that equals it.
Dual extreme_jvp(const JvpCall& call) {
  const auto& how = call.operation.get<Accumulation>();
  const Value x = call.primals[0], y = call.primal();
  const Value wins = equal(x, y) | is_nan(x);
  constexpr std::int64_t kMostSelections = 8;
  if (x.shape()[how.axis] <= kMostSelections) {
    Values steps;
    for (std::int64_t i = 0; i < x.shape()[how.axis]; ++i) {
      const Value own = slice_axis(call.tangents[0], how.axis, i, i + 1);
      steps.push_back(i == 0 ? own
                             : select(slice_axis(wins, how.axis, i, i + 1), own, steps.back()));
    }
    return {{y}, {concatenate(steps, how.axis)}};
  }
  const auto last = static_cast<std::int64_t>(x.rank()) - 1;
  const Value places = iota(call.primal_builder,
                            {x.shape()[how.axis] <= INT32_MAX ? i32 : i64, x.shape()}, how.axis);
  const Value marks = select(wins, places, full_like(places, 0));
  const Value winners = move_axis(cumulative(Op::maximum, marks, how.axis), how.axis, last);
  const Value starts = reshape(winners, join(winners.shape(), Shape{1}));
  const Value taken =
      gather(move_axis(call.tangents[0], how.axis, last), starts, {x.rank() - 1, {1}});
  return {{y}, {move_axis(reshape(taken, winners.shape()), last, how.axis)}};
}

}  // namespace

Value interleaved(Value even, Value odd, std::int64_t axis) {
  const std::int64_t pairs = odd.shape()[axis];
  Shape column = odd.shape();
  column.insert(column.begin() + axis + 1, 1);
  Shape shape = odd.shape();
  shape[axis] *= 2;
  const Value paired = reshape(slice_axis(even, axis, 0, pairs), column);
  const Value both = reshape(concatenate({paired, reshape(odd, column)}, axis + 1), shape);
  if (even.shape() == odd.shape()) return both;
  return concatenate({both, slice_axis(even, axis, pairs, pairs + 1)}, axis);
}

bool scans_in_pairs(const Type& type, std::int64_t axis) {
  constexpr std::int64_t kFewestElements = 1024;
  return type.size() < kFewestElements || type.shape[axis] < 4;
}

Value cumulative(Op combine, Value x, std::int64_t axis) {
  if (scans_in_pairs(x.type(), axis)) return scan_in_pairs(combine, x, axis);
  return append({Op::cumulative, Accumulation{combine, axis}}, {x})[0];
}

Value running_extreme(Op combine, Value x, std::int64_t axis) {
  if (!is_float(x.dtype()) || x.type().size() == 0) return cumulative(combine, x, axis);
  return append({Op::cumulative, Accumulation{combine, axis}}, {x})[0];
}

Primitive cumulative_primitive() {
  return {
      .kind = OpKind::routine,
      .cost = kExpensive,
      .shape =
          [](const ShapeCall& call) {
            call.require_arity(1);
            call.require(
                are_axes({call.operation.get<Accumulation>().axis}, call.operands[0].rank()));
            return call.operands;
          },
      .jvp =
          [](const JvpCall& call) {
            const auto& how = call.operation.get<Accumulation>();
            if (how.combine == Op::add) return linear(call);
            if (how.combine != Op::multiply) return extreme_jvp(call);
            return jvp(*by_pairs(how, call.primals[0].type()), {call.primals, call.tangents},
                       call.primal_builder, call.tangent_builder);
          },
      .transpose =
          [](const TransposeCall& call) {
            Accumulation how = call.operation.get<Accumulation>();
            how.reverse = !how.reverse;
            return append({Op::cumulative, how}, call.cotangents);
          },
      .batch =
          [](const BatchCall& call) {
            Accumulation how = call.operation.get<Accumulation>();
            ++how.axis;
            return mapped(append({Op::cumulative, how}, call.operands)[0]);
          },
      .lower =
          [](const LowerCall& call) {
            return call.emitter.emit(*by_pairs(call.operation.get<Accumulation>(), call.results[0]),
                                     call.operands);
          },
  };
}

}  // namespace systole::detail::ir
