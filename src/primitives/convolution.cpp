// `Convolution` gives the shapes. With the groups as an axis of their own, both transpositions and
// every way of batching are convolutions too.
#include "primitives/ops.hpp"
#include "primitives/primitive.hpp"

namespace systole::detail::ir {
namespace {

Types convolution_shape(const ShapeCall& call) {
  call.require_arity(2);
  const Type& x = call.operands[0];
  const Type& kernel = call.operands[1];
  const auto& c = call.operation.get<Convolution>();
  const std::size_t axes = c.stride.size();
  call.require(x.dtype == kernel.dtype && x.rank() == axes + 3 && kernel.rank() == axes + 3 &&
               x.shape[0] == kernel.shape[0] && x.shape.back() == kernel.shape[axes + 1]);
  Type result = x;
  result.shape.back() = kernel.shape.back();
  for (std::size_t i = 0; i < axes; ++i) {
    const std::int64_t room = dilated(x.shape[i + 2], c.input_dilation[i]) + c.low[i] + c.high[i] -
                              dilated(kernel.shape[i + 1], c.kernel_dilation[i]);
    result.shape[i + 2] = room < 0 ? 0 : room / c.stride[i] + 1;
  }
  return {result};
}

Value swap_axes(Value x, std::size_t a, std::size_t b) {
  Dims permutation = sequence(0, x.rank());
  std::swap(permutation[a], permutation[b]);
  return transpose(x, permutation);
}

Values convolution_transpose(const TransposeCall& call) {
  const auto& c = call.operation.get<Convolution>();
  const Value cotangent = call.cotangents[0];
  const Type& x = call.operand_types[0];
  const Type& kernel = call.operand_types[1];
  if (x.size() == 0 || kernel.size() == 0 || cotangent.type().size() == 0) return Values(2);

  const std::size_t axes = c.stride.size();
  const std::size_t last = axes + 2;
  Convolution to_input{c.input_dilation, c.low, c.high, c.stride, c.kernel_dilation};
  Convolution to_kernel{c.kernel_dilation, c.low, c.high, c.input_dilation, c.stride};
  for (std::size_t i = 0; i < axes; ++i) {
    const std::int64_t in = dilated(x.shape[i + 2], c.input_dilation[i]);
    const std::int64_t window = dilated(kernel.shape[i + 1], c.kernel_dilation[i]);
    const std::int64_t out = dilated(cotangent.shape()[i + 2], c.stride[i]);
    to_input.low[i] = window - 1 - c.low[i];
    to_input.high[i] = in + c.low[i] - out;
    to_kernel.high[i] = out + window - 1 - in - c.low[i];
  }
  if (call.operands[1]) {
    const Value mirrored = swap_axes(reverse(call.operands[1], sequence(1, axes)), last - 1, last);
    return {convolution(cotangent, mirrored, to_input), {}};
  }
  // The sum is over the batch, so that takes the place of the inputs.
  const auto before_last = static_cast<std::int64_t>(last) - 1;
  const Value sums = convolution(swap_axes(call.operands[0], 1, last),
                                 move_axis(cotangent, 1, before_last), to_kernel);
  return {{}, move_axis(sums, 1, before_last)};
}

/// `x` with its leading axis merged into the one that is then `axis`, and the inverse.
Value merge_into(Value x, std::int64_t axis) {
  Shape shape = drop(x.shape(), 1);
  shape[axis] *= x.shape()[0];
  return reshape(move_axis(x, 0, axis), shape);
}
Value split_from(Value x, std::int64_t axis, std::int64_t leading, std::int64_t rest) {
  Shape shape = x.shape();
  shape[axis] = rest;
  shape.insert(shape.begin() + axis, leading);
  return move_axis(reshape(x, shape), axis, 0);
}

// The members become more groups, a larger batch, or more outputs.
Batch convolution_batch(const BatchCall& call) {
  Values operands = call.operands;
  const std::size_t last = call.operation.get<Convolution>().stride.size() + 2;
  const auto axis = static_cast<std::int64_t>(!call.mapped[0] ? last : call.mapped[1] ? 0 : 1);
  const std::int64_t extent = operands[call.mapped[0] ? 0 : 1].shape()[axis + 1];
  for (std::size_t i = 0; i < 2; ++i) {
    if (call.mapped[i]) operands[i] = merge_into(operands[i], axis);
  }
  return mapped(split_from(append(call.operation, operands)[0], axis, call.size, extent));
}

/// A GPU has no complex convolution.
Values by_real_parts(const Operation& operation, const Values& v) {
  const auto of = [&](Op x_part, Op kernel_part) {
    return append(operation, {unary(x_part, v[0]), unary(kernel_part, v[1])})[0];
  };
  return append({Op::complex}, {of(Op::real, Op::real) - of(Op::imag, Op::imag),
                                of(Op::real, Op::imag) + of(Op::imag, Op::real)});
}

Symbols lower_convolution(const LowerCall& call) {
  const Type& result = call.results[0];
  if (result.size() == 0 || call.operands[0].type.size() == 0 || call.operands[1].type.size() == 0)
    return call.zeros();
  if (is_complex(result.dtype))
    return call.expand([&](Builder&, const Values& v) { return by_real_parts(call.operation, v); });
  const auto& c = call.operation.get<Convolution>();
  const auto features = std::ssize(c.stride) + 1;
  const std::int64_t groups = result.shape[0];

  // StableHLO has the groups inside the last axis.
  const Symbols operands = call.expand([&](Builder&, const Values& v) {
    return map(v, [&](Value x) { return merge_into(x, features); });
  });
  Type merged = unstacked(result);
  merged.shape.back() *= groups;
  std::string spatial;
  std::string padding;
  for (std::size_t i = 0; i < c.stride.size(); ++i) {
    spatial += fmt::format("{}, ", i);
    padding += (i == 0 ? "" : ", ") + to_string({c.low[i], c.high[i]});
  }
  const std::string attributes = fmt::format(
      "dimension_numbers = #stablehlo.conv<[b, {0}f]x[{0}i, o]->[b, {0}f]>, window_strides = {1}, "
      "padding = dense<[{2}]> : tensor<{3}x2xi64>, lhs_dilation = {4}, rhs_dilation = {5}, "
      "feature_group_count = {6} : i64, batch_group_count = 1 : i64, {7}",
      spatial, dense_array(c.stride), padding, c.stride.size(), dense_array(c.input_dilation),
      dense_array(c.kernel_dilation), groups, precision(c.coarse));
  const Region ungroup = make_region({merged}, [&](Builder&, const Values& v) {
    return Values{split_from(v[0], features, groups, result.shape.back())};
  });
  return call.emitter.emit(
      *ungroup, call.emitter.emit("stablehlo.convolution", operands, {merged}, attributes, {}));
}

}  // namespace

Primitive convolution_primitive() {
  return {OpKind::routine,   kHeavy,           convolution_shape, bilinear, convolution_transpose,
          convolution_batch, lower_convolution};
}

}  // namespace systole::detail::ir
