#include "support/arrays.hpp"

namespace systole::testing {
namespace {

/// The sum over the poles, whose tail is an integral with two corrections.
long double polygamma_by_poles(int order, long double x) {
  constexpr int kPoles = 20'000;
  const long double far = x + kPoles, factorial = std::tgamma(order + 1.0L);
  long double sum = order == 0 ? -std::log(far) : std::pow(far, -order) / order;
  sum += std::pow(far, -order - 1) * (0.5L + (order + 1) / (12 * far));
  for (int k = kPoles - 1; k >= 0; --k) {
    long double term = 1;
    for (int i = 0; i <= order; ++i) term /= x + k;
    sum += term;
  }
  return (order % 2 == 0 ? -factorial : factorial) * sum;
}

TEST(ExpandPolygamma, MatchesTheSumOverThePoles) {
  const std::vector<double> points{-40.25, -3.875, -1.125, -0.875, 0x1p-20,
                                   0.375,  1,      2.75,   9.5,    1e4};
  for (const DType dtype : {f32, f64}) {
    const Array x = tile(astype(array(points), dtype), {500});
    for (int order = 0; order <= 4; ++order) {
      const std::vector<double> values = numbers(polygamma(order, x));
      for (std::size_t i = 0; i < points.size(); ++i) {
        const auto expected = static_cast<double>(polygamma_by_poles(order, points[i]));
        EXPECT_NEAR(values[i], expected, 16 * finfo(dtype).eps * std::abs(expected))
            << order << ' ' << points[i];
      }
    }
  }
}

TEST(ExpandPolygamma, HasTheSamePolesAndLimitsAsForAFewElements) {
  const Array few = array({-3.0, -1.0, -0.0, 0.0, kInfinity, kNaN});
  for (int order = 0; order <= 2; ++order)
    EXPECT_TRUE(agree(polygamma(order, tile(few, {1000}))[slice(0, 6)], polygamma(order, few)));
  EXPECT_EQ(polygamma(1, array(kInfinity)).item<double>(), 0);
}

}  // namespace
}  // namespace systole::testing
