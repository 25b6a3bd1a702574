// The convolutions' kernels against plain loops. The elements are small integers, whose sums are
// exact in any order.
#include "cpu/kernels/convolution.hpp"

#include <bit>

#include "cpu/kernels/winograd.hpp"
#include "harness.hpp"

namespace systole::detail::kernels {
namespace {

template <typename Element>
std::vector<Element> as_elements(const Floats& values) {
  std::vector<Element> elements(values.size());
  std::ranges::transform(values, elements.begin(), [](float value) {
    if constexpr (std::is_same_v<Element, Bf16Bits>) {
      const auto bits = std::bit_cast<std::uint32_t>(value);
      return static_cast<Bf16Bits>((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    } else {
      return value;
    }
  });
  return elements;
}

struct PlainConvolution {
  PlainConvolution(const ConvolutionSizes& given, std::mt19937& random) : sizes(given) {
    const auto integers = [&](Index size) {
      Floats values = uniform(random, size, 3.5);
      for (float& value : values) value = std::round(value);
      return values;
    };
    x = integers(sizes.input_pixels() * sizes.groups * sizes.inputs);
    weight = integers(sizes.weights());
    d_y = integers(sizes.pixels() * sizes.groups * sizes.outputs);
    compute();
  }

  /// -1 in the padding, or between the pixels of a dilated input.
  Index input_pixel(Index pixel, Index tap) const {
    Index input = 0, pitch = 1;
    for (std::size_t i = sizes.axes.size(); i-- > 0;) {
      const ConvolutionAxis& axis = sizes.axes[i];
      const Index place =
          pixel % axis.results * axis.stride + tap % axis.taps * axis.tap_dilation - axis.low;
      if (place < 0 || place % axis.input_dilation != 0 ||
          place / axis.input_dilation >= axis.inputs)
        return -1;
      input += place / axis.input_dilation * pitch;
      pitch *= axis.inputs;
      pixel /= axis.results;
      tap /= axis.taps;
    }
    return input + pixel * pitch;
  }

  void compute() {
    y.assign(d_y.size(), 0);
    d_weight.assign(weight.size(), 0);
    const Index inputs = sizes.groups * sizes.inputs, outputs = sizes.groups * sizes.outputs;
    for (Index pair = 0; pair < sizes.pixels() * sizes.taps(); ++pair) {
      const Index pixel = pair / sizes.taps(), tap = pair % sizes.taps();
      const Index from = input_pixel(pixel, tap);
      for (Index c = 0; from >= 0 && c < inputs; ++c) {
        const Index first = c / sizes.inputs * sizes.outputs, result = pixel * outputs + first;
        const Index row = (tap * sizes.inputs + c % sizes.inputs) * outputs + first;
        const float factor = x[from * inputs + c], *taps = &weight[row], *slopes = &d_y[result];
        float *sums = &y[result], *gradient = &d_weight[row];
        for (Index k = 0; k < sizes.outputs; ++k) {
          sums[k] += factor * taps[k];
          gradient[k] += factor * slopes[k];
        }
      }
    }
  }

  ConvolutionSizes sizes;
  Floats x, weight, d_y, y, d_weight;
};

template <typename Element>
std::vector<Element> result_of(void (*kernel)(const ConvolutionCall<Element>&, Threads&),
                               const PlainConvolution& problem, bool is_gradient,
                               Index scratch_size, Index thread_count) {
  constexpr Index kGuard = 64;
  const auto x = as_elements<Element>(problem.x);
  const auto factor = as_elements<Element>(is_gradient ? problem.d_y : problem.weight);
  auto result =
      as_elements<Element>(poisoned(std::ssize(is_gradient ? problem.weight : problem.y)));
  Floats scratch = poisoned(scratch_size + kGuard);
  SpawnedThreads threads(thread_count);
  kernel({problem.sizes, x.data(), factor.data(), result.data(), scratch.data()}, threads);
  EXPECT_TRUE(std::all_of(scratch.end() - kGuard, scratch.end(), [](float f) { return f != f; }));
  return result;
}

template <typename Element>
bool sums_plainly(const PlainConvolution& p, Index threads) {
  return result_of<Element>(convolve, p, false, convolution_scratch(p.sizes, sizeof(Element)),
                            threads) == as_elements<Element>(p.y) &&
         result_of<Element>(convolution_gradient, p, true,
                            convolution_gradient_scratch(p.sizes, sizeof(Element)),
                            threads) == as_elements<Element>(p.d_weight);
}

std::pair<Floats, Floats> by_winograd(const PlainConvolution& p, Index threads) {
  return {result_of<float>(winograd, p, false, winograd_scratch(p.sizes.inputs, p.sizes.outputs),
                           threads),
          result_of<float>(winograd_gradient, p, true,
                           convolution_gradient_scratch(p.sizes, sizeof(float)), threads)};
}

ConvolutionSizes square_sizes(Index batch, Index side, Index groups, Index inputs, Index outputs) {
  const ConvolutionAxis axis{side, side, 3, 1, 1};
  return {batch, groups, inputs, outputs, {ConvolutionAxis(), axis, axis}};
}

class ConvolutionKernels : public EveryTarget {
 protected:
  Index from(Index low, Index high) { return std::uniform_int_distribution(low, high)(random_); }

  ConvolutionSizes random_sizes(bool is_depthwise) {
    ConvolutionSizes sizes{2 * from(1, 2), from(1, 3), 2 * from(1, 5), from(1, 70)};
    if (is_depthwise) sizes = {from(1, 3), from(1, from(0, 1) == 0 ? 5 : 40), 1, 1};
    const Index axes = from(1, 3);
    for (Index i = 3 - axes; i < 3; ++i) {
      ConvolutionAxis& axis = sizes.axes[i];
      axis = {from(1, axes == 1 ? 50 : 9 / (axes - 1)), 1, from(1, 4), 1, from(-2, 4)};
      if (from(0, 1) == 0) {
        axis.stride = from(1, 3);
        axis.input_dilation = from(1, 3);
        axis.tap_dilation = from(1, 3);
      }
      axis.results = std::clamp<Index>(
          (axis.inputs * axis.input_dilation + from(-3, 3)) / axis.stride, 1, axis.inputs + 3);
    }
    return sizes;
  }

  std::mt19937 random_;
};
SYSTOLE_ON_EVERY_TARGET(ConvolutionKernels);

TEST_P(ConvolutionKernels, SumPlainlyInAnyGeometry) {
  for (int trial = 0; trial < 60; ++trial) {
    const PlainConvolution problem(random_sizes(trial % 2 == 0), random_);
    EXPECT_TRUE(sums_plainly<float>(problem, 1)) << trial;
    EXPECT_TRUE(sums_plainly<double>(problem, 1)) << trial;
    EXPECT_TRUE(sums_plainly<Bf16Bits>(problem, 1)) << trial;
  }
}

TEST_P(ConvolutionKernels, SumAcrossBlocksChunksAndSlabs) {
  const ConvolutionAxis filter{700, 600, 300, 1, 40};
  for (const ConvolutionSizes& sizes :
       {square_sizes(10, 21, 1, 4, 9), square_sizes(2, 3, 1, 130, 70),
        square_sizes(3, 30, 70, 1, 1),
        ConvolutionSizes{2, 3, 1, 1, {ConvolutionAxis(), ConvolutionAxis(), filter}}}) {
    const PlainConvolution problem(sizes, random_);
    EXPECT_TRUE(sums_plainly<float>(problem, 3));
    EXPECT_TRUE(sums_plainly<Bf16Bits>(problem, 3));
  }
}

TEST_P(ConvolutionKernels, AgreeWithWinograds) {
  for (int trial = 0; trial < 12; ++trial) {
    ConvolutionSizes sizes{from(1, 3), 1, from(16, trial == 0 ? 16 : 40), from(16, 50)};
    if (trial == 1) sizes = {1, 1, 270, 81};
    for (const int i : {1, 2}) sizes.axes[i] = {from(1, 7), from(1, 7), 3, 1, from(-1, 3)};
    if (trial == 0) sizes = square_sizes(5, 15, 1, 16, 16);
    const PlainConvolution problem(sizes, random_);
    EXPECT_TRUE(by_winograd(problem, 2) == std::pair(problem.y, problem.d_weight)) << trial;
  }
}

TEST_P(ConvolutionKernels, KeepAnInfinityToItsOwnSums) {
  PlainConvolution problem(square_sizes(1, 6, 1, 17, 16), random_);
  std::ranges::fill(problem.weight, 1);
  std::ranges::fill(problem.d_y, 1);
  problem.x[3] = INFINITY;
  problem.compute();
  EXPECT_TRUE(sums_plainly<float>(problem, 1));
  EXPECT_TRUE(by_winograd(problem, 1) == std::pair(problem.y, problem.d_weight));
}

TEST_P(ConvolutionKernels, GiveTheSameBitsOnAnyNumberOfThreads) {
  for (const ConvolutionSizes& sizes :
       {square_sizes(2, 12, 1, 40, 36), square_sizes(2, 9, 200, 1, 1)}) {
    PlainConvolution problem(sizes, random_);
    for (Floats* values : {&problem.x, &problem.weight, &problem.d_y})
      *values = uniform(random_, std::ssize(*values));
    const auto plainly = [&](Index threads) {
      return std::pair(
          result_of<float>(convolve, problem, false, convolution_scratch(sizes, 4), threads),
          result_of<float>(convolution_gradient, problem, true,
                           convolution_gradient_scratch(sizes, 4), threads));
    };
    EXPECT_TRUE(plainly(1) == plainly(5));
    EXPECT_TRUE(!fits_winograd(sizes) || by_winograd(problem, 1) == by_winograd(problem, 5));
  }
}

}  // namespace
}  // namespace systole::detail::kernels
