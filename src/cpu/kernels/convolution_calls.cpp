#include <bit>
#include <stdexcept>

#include "cpu/kernels/batch_norm.hpp"
#include "cpu/kernels/convolution.hpp"
#include "cpu/kernels/families.hpp"
#include "cpu/kernels/pool.hpp"
#include "cpu/kernels/winograd.hpp"
#include "primitives/pool_settings.hpp"

namespace systole::detail::kernels {
namespace {

/// Of the first argument, and of the arrays that are like the weight and the result.
ConvolutionSizes read_convolution(const FfiCall& call, const FfiBuffer& weights,
                                  const FfiBuffer& pixels, std::span<const Index> settings) {
  const std::size_t axes = settings.size() / 4;
  const auto in = call.argument(0).positive_shape(static_cast<Index>(axes) + 2);
  const auto weight = weights.positive_shape(std::ssize(in));
  const auto out = pixels.positive_shape(std::ssize(in));
  const Index inputs = weight[axes], groups = in.back() / inputs;
  if (groups * inputs != in.back() || out.back() % groups != 0 || out.back() != weight.back() ||
      out[0] != in[0])
    throw std::invalid_argument("needs arrays whose channels and batches agree");
  ConvolutionSizes sizes{in[0], groups, inputs, out.back() / groups};
  for (std::size_t i = 0; i < axes; ++i) {
    const ConvolutionAxis axis{in[i + 1],
                               out[i + 1],
                               weight[i],
                               settings[i],
                               settings[axes + i],
                               settings[2 * axes + i],
                               settings[3 * axes + i]};
    if (std::min({axis.stride, axis.input_dilation, axis.tap_dilation}) < 1)
      throw std::invalid_argument("needs positive strides and dilations");
    sizes.axes[ConvolutionSizes::kAxes - axes + i] = axis;
  }
  return sizes;
}

template <bool kIsGradient>
void run_convolution(FfiCall& call) {
  const FfiBuffer input = call.argument(0), factor = call.argument(1), result = call.result(0);
  const Index axes = std::clamp<Index>(std::ssize(input.shape()) - 2, 1, ConvolutionSizes::kAxes);
  const ConvolutionSizes sizes = read_convolution(
      call, kIsGradient ? result : factor, kIsGradient ? factor : result, call.settings(4 * axes));
  for_element_of(call, [&]<typename Element>(Element* /*none*/) {
    if (std::is_same_v<Element, Bf16Bits> && !sizes.is_depthwise() &&
        (kIsGradient ? sizes.batch : sizes.inputs) % 2 != 0)
      throw std::invalid_argument("needs bf16 in pairs");
    const auto scratch = kIsGradient ? convolution_gradient_scratch : convolution_scratch;
    const auto run = kIsGradient ? convolution_gradient<Element> : convolve<Element>;
    run({sizes, elements_in<Element>(input, input.shape()),
         elements_in<Element>(factor, factor.shape()), elements_in<Element>(result, result.shape()),
         call.result(1).scratch(scratch(sizes, sizeof(Element)))},
        call);
  });
}

template <bool kIsGradient>
void run_winograd(FfiCall& call) {
  const FfiBuffer input = call.argument(0), factor = call.argument(1), result = call.result(0);
  const auto low = call.settings(2);
  const ConvolutionSizes sizes =
      read_convolution(call, kIsGradient ? result : factor, kIsGradient ? factor : result,
                       std::array<Index, 8>{1, 1, low[0], low[1], 1, 1, 1, 1});
  if (!fits_winograd(sizes))
    throw std::invalid_argument("needs a 3 x 3 window, and 16 or more inputs and outputs");
  const Index scratch = kIsGradient ? convolution_gradient_scratch(sizes, sizeof(float))
                                    : winograd_scratch(sizes.inputs, sizes.outputs);
  (kIsGradient ? winograd_gradient : winograd)(
      {sizes, input.data(input.shape()), factor.data(factor.shape()), result.data(result.shape()),
       call.result(1).scratch(scratch)},
      call);
}

template <bool kIsGradient>
void run_pool(FfiCall& call) {
  const auto how = ir::PoolSettings::from(call.settings(ir::PoolSettings::kCount));
  const Shape in = (kIsGradient ? call.result(0) : call.argument(0)).type().shape;
  const bool reads_input = !kIsGradient || how.takes_maxima;
  if (kIsGradient && reads_input && call.argument_count() == 1)
    throw std::invalid_argument("needs the settings of a sum");
  if (how.axis < 0 || how.axis >= std::ssize(in) || in[how.axis] == 0 || how.stride < 1 ||
      how.window <= std::max({how.low, how.high, Index{0}}))
    throw std::invalid_argument("needs an axis whose windows are not empty");
  Shape out = in;
  out[how.axis] = how.results(in[how.axis]);
  const auto size_of = [](const Shape& shape) { return ir::Type{f32, shape}.size(); };
  for_element_of(call, [&]<typename Element>(Element* /*none*/) {
    const PoolCall<Element> windows{
        how.takes_maxima,
        !how.is_chain(),
        size_of(Shape(in.begin(), in.begin() + how.axis)),
        in[how.axis],
        out[how.axis],
        size_of(Shape(in.begin() + how.axis + 1, in.end())),
        how.window,
        how.stride,
        how.low,
        reads_input ? elements_in<Element>(call.argument(0), in) : nullptr};
    if constexpr (kIsGradient) {
      pool_gradient<Element>(windows,
                             reads_input ? elements_in<Element>(call.argument(1), out) : nullptr,
                             elements_in<Element>(call.argument(call.argument_count() - 1), out),
                             elements_in<Element>(call.result(0), in), call);
    } else {
      pool(windows, elements_in<Element>(call.result(0), out), call);
    }
  });
}

template <typename Element>
BatchNormCall<Element> read_batch_norm(const FfiCall& call, const FfiBuffer& mean,
                                       const FfiBuffer& variance) {
  using Sum = SumOf<Element>;
  const auto settings = call.settings(2);
  const FfiBuffer x = call.argument(0);
  const auto shape = x.positive_shape(std::max<Index>(1, std::ssize(x.shape())));
  const Index features = shape.back(), rows = x.type().size() / features;
  return {rows,
          features,
          std::bit_cast<double>(settings[0]),
          settings[1] != 0,
          elements_in<Element>(x, shape),
          call.argument(1).data<Sum>({features}),
          call.argument(2).data<Sum>({features}),
          mean.data<Sum>({features}),
          variance.data<Sum>({features}),
          call.result(3).scratch(batch_norm_scratch(rows, features))};
}

void run_batch_norm(FfiCall& call) {
  for_element_of(call, [&]<typename Element>(Element* /*none*/) {
    batch_norm(read_batch_norm<Element>(call, call.result(1), call.result(2)),
               elements_in<Element>(call.result(0), call.argument(0).shape()), call);
  });
}

void run_batch_norm_gradient(FfiCall& call) {
  for_element_of(call, [&]<typename Element>(Element* /*none*/) {
    const auto norm = read_batch_norm<Element>(call, call.argument(4), call.argument(5));
    const auto shape = call.argument(0).shape();
    batch_norm_gradient<Element>(norm, elements_in<Element>(call.argument(6), shape),
                                 elements_in<Element>(call.result(0), shape),
                                 call.result(1).data<SumOf<Element>>({norm.features}),
                                 call.result(2).data<SumOf<Element>>({norm.features}), call);
  });
}

constexpr std::array kKernels{
    FfiKernel{kBatchNorm, 3, 4, run_batch_norm},
    FfiKernel{kBatchNormGradient, 9, 4, run_batch_norm_gradient},
    FfiKernel{kConvolution, 2, 2, run_convolution<false>},
    FfiKernel{kConvolutionGradient, 2, 2, run_convolution<true>},
    FfiKernel{kPool, 1, 1, run_pool<false>},
    FfiKernel{kPoolGradient, 3, 1, run_pool<true>},
    FfiKernel{kPoolSumGradient, 1, 1, run_pool<true>},
    FfiKernel{kWinograd, 2, 2, run_winograd<false>},
    FfiKernel{kWinogradGradient, 2, 2, run_winograd<true>},
};

}  // namespace

std::vector<Handler> convolution_handlers() { return handlers_of<kKernels>(); }

}  // namespace systole::detail::kernels
