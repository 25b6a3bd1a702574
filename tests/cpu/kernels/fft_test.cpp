#include "cpu/kernels/fft.hpp"

#include <numbers>

#include "cpu/kernels/harness.hpp"
#include "support/arrays.hpp"

namespace systole::testing::spectra {
namespace {

using X = const Array&;
using Complex = std::complex<double>;

/// The defining sum, along the middle one of three axes.
Array by_sums(X x, double sign) {
  const std::int64_t n = x.shape(1), width = x.shape(2);
  const auto in = x.to_vector<Complex>();
  std::vector<Complex> roots(n), out(in.size());
  for (std::int64_t k = 0; k < n; ++k)
    roots[k] = std::polar(
        1.0, sign * 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n));
  for (std::int64_t i = 0; i < x.size(); ++i) {
    const std::int64_t k = i / width % n;
    for (std::int64_t j = 0; j < n; ++j) out[i] += in[i + (j - k) * width] * roots[j * k % n];
  }
  return array(out, x.shape());
}

Array signals(const Shape& shape) {
  return (noise(shape, 1) - 0.55) + (noise(shape, 2) - 0.55) * array(Complex(0, 1));
}

class FftKernel : public detail::kernels::EveryTarget {};
SYSTOLE_ON_EVERY_TARGET(FftKernel);

template <typename Float>
Array transformed(X x, detail::ir::Fourier kind, const Shape& shape) {
  const bool gives_reals = kind.real && kind.inverse;
  const std::vector<double> given = numbers(x);
  const std::vector<Float> in(given.begin(), given.end());
  std::vector<std::complex<Float>> out(shape[0] * shape[1] * shape[2]);
  auto* parts = reinterpret_cast<Float*>(out.data());
  detail::kernels::SpawnedThreads threads(3);
  detail::kernels::fft<Float>({kind, shape[0], shape[2], in.data(), parts}, threads);
  if (gives_reals) return array(std::vector<double>(parts, parts + out.size()), shape);
  return array(std::vector<Complex>(out.begin(), out.end()), shape);
}

void expect_transform(X x, detail::ir::Fourier kind, X expected) {
  EXPECT_TRUE(agree(transformed<float>(x, kind, expected.shape()), expected, 5e-7));
  EXPECT_TRUE(agree(transformed<double>(x, kind, expected.shape()), expected, 1e-14));
}

TEST_P(FftKernel, MatchesTheDefiningSumForEveryRadix) {
  for (const std::int64_t n : {2, 3, 4, 8, 15, 30, 61, 62, 77, 256, 360}) {
    SCOPED_TRACE(n);
    for (const Shape& shape : {Shape{19, n, 1}, Shape{2, n, 21}}) {
      const Array x = signals(shape);
      expect_transform(x, {n}, by_sums(x, -1));
      expect_transform(x, {n, true}, by_sums(x, 1) / n);
    }
    const Array x = real(signals({19, n, 1})), half = slice_in_dim(by_sums(x, -1), 0, n / 2 + 1, 1);
    expect_transform(x, {n, false, true}, half);
    expect_transform(half, {n, true, true}, x);
  }
}

TEST(FftKernels, TakeAnyAxesAndTheirGradients) {
  const auto all = [](X x) {
    const Array z = fft::fftn(x);
    const auto power = [](X y) { return sum(square(fft::irfftn(fft::rfftn(y) * fft::rfftn(y)))); };
    // The imaginary parts that a real signal cannot have are ignored.
    return std::vector{z,
                       fft::ifft(z, {.axis = 1}),
                       fft::rfft(x, {.axis = 0}),
                       fft::irfft(z),
                       fft::irfft(z, {.n = 9}),
                       grad(power)(x)};
  };
  for (const auto& [dtype, tolerance] : {std::pair(f32, kRounding), std::pair(f64, 1e-14)}) {
    const Array x = noise({9, 131, 12}, 1, dtype) - 0.55;
    EXPECT_EQ(jit(all).stablehlo(x).find(detail::kernels::kFft) != std::string::npos,
              plugin_info().tuned_kernels);
    EXPECT_TRUE(agree(jit(all)(x), jit(all, {.tuned_kernels = false})(x), tolerance));
  }
}

TEST(FftKernels, KeepANaNInItsOwnLine) {
  const Array x = ones({40, 16}).at({3, 5}).set(kNaN);
  for (const Array& y : {fft::fft(x), fft::rfft(x)})
    EXPECT_EQ(numbers(any(isnan(y), 1)), numbers(arange(40) == 3));
}

}  // namespace
}  // namespace systole::testing::spectra
