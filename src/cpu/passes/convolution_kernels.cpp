#include "cpu/passes/convolution_kernels.hpp"

#include "cpu/kernels/convolution.hpp"
#include "cpu/kernels/tile.hpp"
#include "cpu/kernels/window_sums.hpp"
#include "cpu/kernels/winograd.hpp"
#include "cpu/passes/kernel_calls.hpp"
#include "passes/fold_transposes.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;

/// The elements between neighbours along an axis.
std::int64_t pitch_of(const Shape& shape, std::int64_t axis) {
  return ir::Type{f32, ir::drop(shape, axis + 1)}.size();
}

/// Of an operand or a result of a convolution, whose spatial axes begin at `first`.
std::int64_t spatial_size(const Shape& shape, std::size_t first) {
  return ir::Type{f32, ir::take(ir::drop(shape, first), shape.size() - 3)}.size();
}

/// How far apart in a value the elements are that were neighbours before it was rearranged.
std::int64_t distance_of_neighbours(const Rewriting& now, ir::Id id) {
  const ir::Instruction* maker = now.producer(id);
  if (maker == nullptr) return 1;
  if (maker->operation.op == ir::Op::reshape)
    return distance_of_neighbours(now, maker->operands[0]);
  if (maker->operation.op != ir::Op::transpose) return 1;
  const std::int64_t before = distance_of_neighbours(now, maker->operands[0]);
  const Shape& shape = now.graph.types[id].shape;
  const auto& permutation = maker->operation.get<ir::Dims>();
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const std::int64_t pitch =
        pitch_of(now.graph.types[maker->operands[0]].shape, permutation[axis]);
    if (pitch <= before && before < pitch * shape[axis])
      return pitch_of(shape, axis) * (before / pitch);
  }
  return 1;
}

/// The gradient of a weight is a convolution whose batch is the channels, and whose window is a
/// whole image. Either kernel can compute any convolution, but the other would need transposes.
bool is_weight_gradient(const Rewriting& now, const ir::Instruction& instruction) {
  const Shape& x = now.graph.types[instruction.operands[0]].shape;
  const std::int64_t batch = x[1], inputs = x.back();
  const std::int64_t distance = distance_of_neighbours(now, instruction.operands[0]);
  if (inputs > 1 && distance == 1) return false;
  if (batch > 1 && distance == pitch_of(x, 1)) return true;
  if ((batch > 1) != (inputs > 1) && x[0] > 1) return inputs > 1;
  return spatial_size(now.graph.types[instruction.operands[1]].shape, 1) >
         spatial_size(now.graph.types[instruction.results[0]].shape, 2);
}

/// [groups, ..., channels] -> [..., groups * channels], and back.
ir::Value groups_inside(ir::Value x) {
  Shape shape = ir::drop(x.shape(), 1);
  shape.back() *= x.shape()[0];
  return ir::reshape(ir::move_axis(x, 0, std::ssize(shape) - 1), shape);
}
ir::Value groups_outside(ir::Value x, std::int64_t groups) {
  Shape shape = x.shape();
  shape.push_back(std::exchange(shape.back(), groups) / groups);
  return ir::move_axis(ir::reshape(x, shape), std::ssize(shape) - 2, 0);
}

/// A call of one of the two kernels, whose arrays still have their groups in front.
struct GroupedCall {
  bool is_gradient;
  /// That of the convolution whose gradient it may be.
  ir::Convolution geometry;
  ir::Value input, factor;
  Shape result;

  kernels::ConvolutionSizes sizes() const {
    const Shape& weight = is_gradient ? result : factor.shape();
    const Shape& pixels = is_gradient ? factor.shape() : result;
    const std::size_t axes = geometry.stride.size();
    kernels::ConvolutionSizes all{pixels[1], pixels[0], weight[axes + 1], weight[axes + 2]};
    for (std::size_t i = 0; i < axes; ++i) {
      all.axes[all.axes.size() - axes + i] = {
          input.shape()[i + 2],       pixels[i + 2],   weight[i + 1],
          geometry.stride[i],         geometry.low[i], geometry.input_dilation[i],
          geometry.kernel_dilation[i]};
    }
    return all;
  }
};

/// The weight's transform must be repaid. In a tiny image the plain sum saves more, by skipping the
/// padding.
bool suits_winograd(const GroupedCall& call, const kernels::ConvolutionSizes& sizes) {
  constexpr std::int64_t kLeastPixels = 128, kLeastSide = 4;
  return call.input.dtype() == f32 && call.geometry.stride.size() == 2 &&
         kernels::fits_winograd(sizes) && sizes.pixels() >= kLeastPixels &&
         std::min(sizes.axes[1].results, sizes.axes[2].results) >= kLeastSide;
}

ir::Kernel kernel_of(const GroupedCall& call) {
  const kernels::ConvolutionSizes sizes = call.sizes();
  const ir::Convolution& c = call.geometry;
  const bool by_squares = suits_winograd(call, sizes);
  const auto element_size = static_cast<std::int64_t>(itemsize(call.input.dtype()));
  const ir::Dims settings =
      by_squares ? c.low : ir::join(c.stride, c.low, c.input_dilation, c.kernel_dilation);
  if (call.is_gradient) {
    return {.name = by_squares ? kernels::kWinogradGradient : kernels::kConvolutionGradient,
            .scratch = kernels::convolution_gradient_scratch(sizes, element_size),
            .settings = settings};
  }
  return {.name = by_squares ? kernels::kWinograd : kernels::kConvolution,
          .scratch = by_squares ? kernels::winograd_scratch(sizes.inputs, sizes.outputs)
                                : kernels::convolution_scratch(sizes, element_size),
          .settings = settings};
}

ir::Value padded_along(ir::Value x, std::size_t axis, std::int64_t low, std::int64_t high) {
  ir::Padding padding{ir::Dims(x.rank()), ir::Dims(x.rank()), ir::Dims(x.rank())};
  padding.low[axis] = low;
  padding.high[axis] = high;
  return ir::pad(x, padding);
}

/// A few channels fill a vector with neighbouring pixels, but each pixel whose window reaches into
/// the padding has taps of its own. Where those are many, real zeros are cheaper.
void store_wide_padding(GroupedCall& call, const kernels::ConvolutionAxis& axis) {
  const std::int64_t reach = (axis.results - 1) * axis.stride + (axis.taps - 1) * axis.tap_dilation;
  const std::int64_t low = std::max<std::int64_t>(0, axis.low);
  const std::int64_t high = std::max<std::int64_t>(0, reach + 1 - axis.low - axis.inputs);
  if (axis.stride != 1 || axis.input_dilation != 1 || axis.tap_dilation != 1 ||
      std::min(axis.taps, low + high) < 2 * kernels::kLine || 32 * (low + high) < axis.results)
    return;
  call.input = padded_along(call.input, call.input.rank() - 2, low, high);
  call.geometry.low.back() -= low;
}

ir::Value convolution_by_kernel(GroupedCall call);

ir::Value in_f32(GroupedCall call) {
  const DType dtype = call.input.dtype();
  // In the layout that the kernel takes, or the transposes round it would not cancel.
  const auto converted = [&](ir::Value x, DType to) {
    return groups_outside(ir::convert(groups_inside(x), to), call.result[0]);
  };
  call.input = converted(call.input, f32);
  call.factor = converted(call.factor, f32);
  return converted(convolution_by_kernel(call), dtype);
}

/// Tiny groups would leave most of each vector unused. This makes a group of each pair of an input
/// and an output.
ir::Value as_depthwise(GroupedCall call, const kernels::ConvolutionSizes& sizes) {
  const Shape pairs{sizes.groups, sizes.inputs, sizes.outputs};
  const std::int64_t count = ir::Type{f32, pairs}.size();
  // `own` are those of the three axes that `x` has, after so many others.
  const auto repeated = [&](ir::Value x, std::size_t others, const ir::Dims& own,
                            const Shape& last) {
    const auto first = static_cast<std::int64_t>(others);
    const Shape leading = ir::take(ir::drop(x.shape(), 1), others);
    const ir::Value compact =
        ir::reshape(ir::move_axis(x, 0, first), ir::join(leading, ir::at(pairs, own)));
    const ir::Value all = ir::broadcast(
        compact, ir::join(leading, pairs),
        ir::join(ir::sequence(0, others), ir::map(own, [&](std::int64_t i) { return first + i; })));
    return groups_outside(ir::reshape(all, ir::join(leading, last)), count);
  };
  const std::size_t axes = call.geometry.stride.size();
  const Shape shape = call.result;
  call.input = repeated(call.input, axes + 1, {0, 1}, {count});
  call.factor = call.is_gradient ? repeated(call.factor, axes + 1, {0, 2}, {count})
                                 : repeated(call.factor, axes, {0, 1, 2}, {1, count});
  call.result.front() = count;
  call.result.back() = 1;
  if (call.is_gradient) call.result[axes + 1] = 1;
  const std::size_t others = call.is_gradient ? axes : axes + 1;
  const auto first = static_cast<std::int64_t>(others);
  const ir::Value all = ir::reshape(groups_inside(convolution_by_kernel(call)),
                                    ir::join(ir::take(ir::drop(shape, 1), others), pairs));
  return ir::move_axis(call.is_gradient ? all : ir::sum(all, {first + 1}), first, 0);
}

ir::Value convolution_by_kernel(GroupedCall call) {
  const kernels::ConvolutionSizes sizes = call.sizes();
  const DType dtype = call.input.dtype();
  if (dtype == f16) return in_f32(call);
  constexpr std::int64_t kTinyGroup = 3;
  if (!sizes.is_depthwise() && sizes.groups >= kernels::kLine / 2 &&
      sizes.inputs * sizes.outputs <= kTinyGroup) {
    const bool is_rounded_twice = dtype == bf16 && !call.is_gradient && sizes.inputs > 1;
    return is_rounded_twice ? in_f32(call) : as_depthwise(call, sizes);
  }
  if (dtype == bf16 && !sizes.is_depthwise()) {
    const std::int64_t paired = call.is_gradient ? sizes.batch : sizes.inputs;
    if (paired == 1 || !kernels::multiplies_pairs()) return in_f32(call);
    if (paired % 2 != 0) {
      const std::size_t last = call.input.rank() - 1;
      call.input = padded_along(call.input, call.is_gradient ? 1 : last, 0, 1);
      call.factor = padded_along(call.factor, call.is_gradient ? 1 : last - 1, 0, 1);
    }
  }
  if (sizes.is_depthwise() && sizes.groups < kernels::kLine)
    store_wide_padding(call, sizes.axes.back());
  Shape shape = ir::drop(call.result, 1);
  shape.back() *= sizes.groups;
  return groups_outside(
      call_kernel(kernel_of(call), {groups_inside(call.input), groups_inside(call.factor)}, shape),
      sizes.groups);
}

/// In a second derivative, a small weight slides over a window that is a whole image. This lets the
/// two change places, and mirrors both.
ir::Value commuted_by_kernel(ir::Value x, ir::Value window, ir::Convolution c, const Shape& shape) {
  const std::size_t axes = c.stride.size();
  const auto last = static_cast<std::int64_t>(axes) + 2;
  for (std::size_t i = 0; i < axes; ++i) {
    c.low[i] += (x.shape()[i + 2] - 1) * c.input_dilation[i] -
                (window.shape()[i + 1] - 1) * c.kernel_dilation[i];
  }
  std::swap(c.input_dilation, c.kernel_dilation);
  const ir::Dims swap = ir::join(ir::Dims{0, last}, ir::sequence(2, axes), ir::Dims{1});
  const ir::Value images = ir::move_axis(ir::reverse(window, ir::sequence(1, axes)), last, 1);
  const ir::Value weight = ir::move_axis(ir::reverse(x, ir::sequence(2, axes)), 1, last);
  return ir::transpose(
      convolution_by_kernel({false, std::move(c), images, weight, ir::at(shape, swap)}), swap);
}

/// This undoes the transposes of `convolution_transpose`.
ir::Value gradient_by_kernel(ir::Value x, ir::Value window, ir::Convolution c, const Shape& shape) {
  const auto last = static_cast<std::int64_t>(x.rank()) - 1;
  ir::Dims swapped = ir::sequence(0, x.rank());
  std::swap(swapped[1], swapped[last]);
  std::swap(c.stride, c.kernel_dilation);
  Shape weight = shape;
  std::rotate(weight.begin() + 1, weight.begin() + 2, weight.end() - 1);
  const ir::Value sums = convolution_by_kernel(
      {true, std::move(c), ir::transpose(x, swapped), ir::move_axis(window, last - 1, 1), weight});
  return ir::move_axis(sums, last - 1, 1);
}

Replacement replace_convolution(const Rewriting& now, const ir::Instruction& instruction) {
  if (instruction.operation.op != ir::Op::convolution) return std::nullopt;
  constexpr std::int64_t kLeastMultiplyAdds = 1 << 14;
  const auto& c = instruction.operation.get<ir::Convolution>();
  const ir::Type& result = now.graph.types[instruction.results[0]];
  const ir::Values v = now.operands(instruction);
  if (!ir::is_inexact(result.dtype) || c.stride.size() > kernels::ConvolutionSizes::kAxes ||
      v[0].type().size() == 0 || result.size() == 0 ||
      result.size() * extent_of(v[1], ir::sequence(1, c.stride.size() + 1)) < kLeastMultiplyAdds)
    return std::nullopt;
  const bool is_gradient = is_weight_gradient(now, instruction);
  const auto of = [&](ir::Value x, ir::Value window) {
    constexpr std::int64_t kLargestWeight = 49;
    if (is_gradient) return gradient_by_kernel(x, window, c, result.shape);
    if (spatial_size(window.shape(), 1) > std::max(kLargestWeight, spatial_size(x.shape(), 2)))
      return commuted_by_kernel(x, window, c, result.shape);
    return convolution_by_kernel({false, c, x, window, result.shape});
  };
  if (!ir::is_complex(result.dtype)) return ir::Values{of(v[0], v[1])};
  const auto parts = [&](ir::Op op) {
    return ir::map(v, [&](ir::Value x) { return ir::unary(op, x); });
  };
  const ir::Values real = parts(ir::Op::real), imaginary = parts(ir::Op::imag);
  const ir::Value positive = of(real[0], real[1]), negative = of(imaginary[0], imaginary[1]);
  const ir::Value first = of(real[0], imaginary[1]), second = of(imaginary[0], real[1]);
  return ir::append({ir::Op::complex}, {positive - negative, first + second});
}

}  // namespace

ir::Region use_convolution_kernels(const ir::Region& graph) {
  const ir::Region tuned = with_kernels(graph, replace_convolution);
  // The transposes round each call cancel, and then the reshapes do, which XLA would copy in bf16.
  return tuned == graph ? graph : fold_transposes(*fold_transposes(*tuned));
}

}  // namespace systole::detail::cpu
