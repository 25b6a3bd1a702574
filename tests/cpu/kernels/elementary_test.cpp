#include "cpu/kernels/elementary.hpp"

#include <cfloat>

#include "cpu/kernels/harness.hpp"
#include "support/arrays.hpp"

namespace systole::detail::kernels {
namespace {

using Exact = long double (*)(long double);

/// Eight of each sign in every octave, denormals aside, and then many of moderate size.
template <typename Float>
std::vector<Float> every_magnitude() {
  using Limits = std::numeric_limits<Float>;
  std::vector<Float> all{0,
                         -Float{0},
                         1,
                         -1,
                         2,
                         Limits::infinity(),
                         -Limits::infinity(),
                         Limits::quiet_NaN(),
                         Limits::max(),
                         Limits::min()};
  std::mt19937 random(1);
  std::uniform_real_distribution<Float> mantissa(1, 2), moderate(-1, 1);
  for (int exponent = Limits::min_exponent; exponent < Limits::max_exponent - 1; ++exponent) {
    for (int i = 0; i < 16; ++i)
      all.push_back(std::ldexp(mantissa(random), exponent) * (i % 2 * 2 - 1));
  }
  for (const Float scale : {1, 8, 100, 800}) {
    for (int i = 0; i < 1001; ++i) all.push_back(scale * moderate(random));
  }
  return all;
}

/// A result that is nearly denormal may be flushed, or lose the digits of its own smaller parts.
template <typename Float>
bool is_within(double ulps, Float actual, long double exact) {
  using Limits = std::numeric_limits<Float>;
  const auto rounded = static_cast<Float>(exact);
  if (std::isnan(rounded)) return std::isnan(actual);
  if (std::isinf(rounded) || exact == 0)
    return actual == rounded && std::signbit(actual) == std::signbit(rounded);
  const long double ulp = std::ldexp(1.0L, std::ilogb(exact) + 1 - Limits::digits);
  return std::abs(actual - exact) <= ulps * ulp + Limits::min();
}

template <typename Float>
void expect_accurate(Elementary function, const char* name, Exact exact) {
  const std::vector<Float> x = every_magnitude<Float>();
  std::vector<Float> y(x.size());
  SpawnedThreads threads(3);
  elementary<Float>({function, std::ssize(x), x.data()}, y.data(), threads);
  for (std::size_t i = 0; i < x.size(); ++i) {
    // These are left to the C library, whose own tests allow 4 ulps.
    const bool is_far = std::abs(x[i]) > 0x1p60 || std::abs(x[i]) < 1e-290 ||
                        (function == Elementary::lgamma && x[i] < 0);
    const bool may_overflow = std::abs(x[i]) > 709 && std::abs(exact(x[i])) > 1e300L;
    ASSERT_TRUE(is_within(is_far || may_overflow ? 4 : 1.5, y[i], exact(x[i])))
        << name << '(' << std::hexfloat << x[i] << ") is " << y[i] << ", not " << exact(x[i]);
  }
}

template <typename Float>
void expect_accurate(Elementary function, long double (*exact)(long double, long double),
                     double ulps) {
  const std::vector<Float> y = every_magnitude<Float>();
  std::vector<Float> x = y, results(y.size());
  std::mt19937 random(2);
  Threads alone;
  for (std::size_t round = 0; round < 12; ++round) {
    // The first rounds pair the special values, and numbers of like size.
    if (round >= 10) std::ranges::shuffle(x, random);
    std::rotate(x.begin(), x.begin() + 1, x.begin() + 10);
    std::rotate(x.begin() + 10, x.begin() + 11, x.end());
    elementary<Float>({function, std::ssize(y), y.data(), x.data()}, results.data(), alone);
    for (std::size_t i = 0; i < y.size(); ++i)
      ASSERT_TRUE(is_within(ulps, results[i], exact(y[i], x[i]))) << y[i] << ", " << x[i];
  }
}

class ElementaryKernel : public EveryTarget {};
SYSTOLE_ON_EVERY_TARGET(ElementaryKernel);

TEST_P(ElementaryKernel, IsAccurateAtEveryMagnitude) {
#define SYSTOLE_CHECK(name, Float) expect_accurate<Float>(Elementary::name, #name, name##l);
  SYSTOLE_ELEMENTARY(SYSTOLE_CHECK, float)
  if (LDBL_MANT_DIG > DBL_MANT_DIG) {
    SYSTOLE_ELEMENTARY(SYSTOLE_CHECK, double)
  }
#undef SYSTOLE_CHECK
}

TEST_P(ElementaryKernel, FindsAnglesWithinAnUlp) {
  expect_accurate<float>(Elementary::atan2, atan2l, 1);
  expect_accurate<double>(Elementary::atan2, atan2l, 1);
}

TEST_P(ElementaryKernel, FindsRemaindersExactly) {
  expect_accurate<float>(Elementary::fmod, fmodl, 0);
  expect_accurate<double>(Elementary::fmod, fmodl, 0);
}

TEST(ElementaryKernels, TakeLargeArraysButLeaveSmallLoopsWhole) {
  if (!plugin_info().tuned_kernels) GTEST_SKIP() << "this platform has no kernels";
  const auto calls = [](const auto& f, std::int64_t size) {
    return jit(f).stablehlo(zeros({size})).find(kElementary) != std::string::npos;
  };
  const auto once = [](const Array& x) { return sin(x); };
  const auto often = [](const Array& x) {
    return fori_loop(0, 100, [](const Array&, const Array& y) { return sin(y); }, x);
  };
  EXPECT_FALSE(calls(once, 10));
  EXPECT_TRUE(calls(once, 5000));
  EXPECT_FALSE(calls(often, 5000));
  EXPECT_TRUE(calls(often, 50000));
}

TEST(ElementaryKernels, AreNotCalledOnCopiesOfOneNumber) {
  const auto f = [](const Array& x, const Array& angle) {
    return x * sin(broadcast_to(angle, x.shape()));
  };
  EXPECT_LT(compile(f, {}, ones({5000}), array(2.0F)).memory().temporary, 10'000);
  EXPECT_NEAR(jit(f)(ones({5000}), array(2.0F))[4999].item<double>(), std::sin(2.0), 1e-7);
}

TEST(ElementaryKernels, KeepExactPowersExact) {
  for (const auto& [dtype, most] : {std::pair(f32, 37), std::pair(f64, 307)}) {
    std::vector<double> whole, tens;
    for (int i = 0; i < 2000; ++i) {
      whole.push_back(i % (2 * most + 1) - most);
      tens.push_back(std::stod("1e" + std::to_string(static_cast<int>(whole.back()))));
    }
    EXPECT_EQ(testing::numbers(log10(astype(array(tens), dtype))), whole);
    EXPECT_EQ(testing::numbers(log2(exp2(astype(array(whole), dtype)))), whole);
  }
}

}  // namespace
}  // namespace systole::detail::kernels
