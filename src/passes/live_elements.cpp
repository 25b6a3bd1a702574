#include "passes/live_elements.hpp"

#include "passes/hiding.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

bool keeps_zeros_in_place(Op op, std::size_t arity) {
  return op == Op::convert || (kind_of(op) == OpKind::selection && arity == 1);
}

Value both_live(Value x, Value y) { return !x ? y : !y ? x : x & y; }

/// Whether anything is live along the axes, for each place of a result that has them in that place.
Value any_along(Value mask, const Dims& axes, const Shape& shape) {
  return broadcast(reduce(Op::reduce_max, mask, axes), shape, other_axes(shape.size(), axes));
}

Value through_dot(const Contraction& c, const Values& masks, const Shape& shape) {
  Value live;
  for (const std::size_t side : {0, 1}) {
    const Value mask = masks[side];
    if (!mask) continue;
    const Dims& batch = side == 0 ? c.lhs_batch : c.rhs_batch;
    const Dims& contracted = side == 0 ? c.lhs_contracted : c.rhs_contracted;
    const Dims free = other_axes(mask.rank(), join(batch, contracted));
    const Value lines = reduce(Op::reduce_max, transpose(mask, join(batch, free, contracted)),
                               sequence(batch.size() + free.size(), contracted.size()));
    const std::size_t first = side == 0 ? batch.size() : shape.size() - free.size();
    live = both_live(
        live,
        broadcast(lines, shape, join(sequence(0, batch.size()), sequence(first, free.size()))));
  }
  return live;
}

/// The live elements in each window are counted, with all input channels as one.
Value through_convolution(Builder& builder, Convolution geometry, const Values& operands,
                          const Values& masks, const Shape& shape) {
  const auto last = static_cast<std::int64_t>(shape.size()) - 1;
  const auto counts = [&](std::size_t side, std::int64_t channels, std::int64_t free) {
    Shape narrow = operands[side].shape();
    narrow[channels] = 1;
    if (masks[side])
      return convert(reshape(reduce(Op::reduce_max, masks[side], {channels}), narrow), f32);
    narrow[free] = 1;
    return full(builder, {f32, narrow}, 1);
  };
  const Value input = counts(0, last, 1);
  return broadcast_to(~is_zero(convolution(input, counts(1, last - 1, last), std::move(geometry))),
                      shape);
}

}  // namespace

bool can_hold_zeros(const Operation& operation, const Mask& masked) {
  const Op op = operation.op;
  const bool some = count(masked) > 0;
  if (operation.source.derivative) {
    if (op == Op::constant) {
      const auto& [type, bytes] = operation.get<Literal>();
      return is_inexact(type.dtype) && bytes.find_first_not_of('\0') == bytes.npos;
    }
    if (op == Op::pad || op == Op::scale) return true;
    if (is_one_of(op, {Op::multiply, Op::dot, Op::convolution})) return some;
    // The gradient of indexing is zero for what was left out or overwritten.
    if (op == Op::fused) return some || contains(operation, Op::scatter);
    if (op == Op::divide) return masked[0];
    if (op == Op::triangular_solve) return masked[1];
  }
  if (is_one_of(op, {Op::add, Op::subtract, Op::complex})) return masked[0] && masked[1];
  if (op == Op::cumulative) return some && operation.get<Accumulation>().combine == Op::add;
  if (op == Op::scatter) {
    const auto update = operation.get<Windows>().update;
    return update == Windows::Update::replace ? some : update == Windows::Update::add && masked[0];
  }
  return some && (kind_of(op) == OpKind::movement || kind_of(op) == OpKind::collective ||
                  keeps_zeros_in_place(op, masked.size()) ||
                  is_one_of(op, {Op::select, Op::reduce_sum, Op::fft}));
}

Value or_all_live(Builder& builder, Value mask, const Shape& shape) {
  return mask ? mask : full(builder, {boolean, shape}, 1);
}

Value live_elements(Builder& builder, const Operation& operation, const Values& operands,
                    const Values& masks, Value result) {
  const Op op = operation.op;
  const Shape& shape = result.shape();
  const auto last = static_cast<std::int64_t>(shape.size()) - 1;
  if (op == Op::constant) return zeros(builder, {boolean, shape});
  if (keeps_zeros_in_place(op, masks.size()) || op == Op::divide) return masks[0];
  if (op == Op::multiply) return both_live(masks[0], masks[1]);
  if (op == Op::scale) return both_live(masks[0], ~is_zero(operands[1]));
  if (is_one_of(op, {Op::add, Op::subtract, Op::complex})) return masks[0] | masks[1];
  if (op == Op::reduce_sum) return reduce(Op::reduce_max, masks[0], operation.get<Dims>());
  if (op == Op::cumulative) {
    const Value counts = builder.apply(operation, {convert(masks[0], i64)})[0];
    return ~is_zero(counts);
  }
  if (op == Op::fft) return any_along(masks[0], {last}, shape);
  if (op == Op::triangular_solve) return any_along(masks[1], {last - 1}, shape);
  if (op == Op::dot) return through_dot(operation.get<Contraction>(), masks, shape);
  if (op == Op::convolution)
    return through_convolution(builder, operation.get<Convolution>(), operands, masks, shape);
  if (kind_of(op) == OpKind::collective)
    return ~is_zero(builder.apply(operation, {convert(masks[0], i32)})[0]);

  // Predicates and indices stay as they are.
  Values inputs = operands;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (is_inexact(inputs[i].dtype()))
      inputs[i] = or_all_live(builder, masks[i], inputs[i].shape());
  }
  Operation same = operation;
  if (auto* windows = std::get_if<Windows>(&same.attributes);
      windows != nullptr && windows->update == Windows::Update::add)
    windows->update = Windows::Update::maximum;
  if (op == Op::select) same.attributes = Selection::plain;
  return builder.apply(same, inputs)[0];
}

}  // namespace systole::detail::passes
