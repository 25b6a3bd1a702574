// A zero that nearby inputs share hides an infinite slope. One that they do not share hides
// nothing.
#include "support/arrays.hpp"

namespace systole::testing::zeros_in_slopes {
namespace {

using X = const Array&;

/// In both modes, with and without jit.
void expect_slope(const std::function<Array(X)>& f, X x, const std::vector<double>& slope,
                  double tolerance = kRounding) {
  EXPECT_TRUE(is(grad(f)(x), type_name(x), slope, tolerance));
  EXPECT_TRUE(is(jit(grad(f))(x), type_name(x), slope, tolerance));
  EXPECT_TRUE(is(jit(jacfwd(f))(x), type_name(x), slope, tolerance));
}

TEST(Quotient, KeepsItsDerivativeWhereTheDivisorsSquareLeavesTheRange) {
  const auto logistic = [](X x) { return exp(x) / (1 + exp(x)); };
  for (const float x : {45.F, 60.F, 80.F}) {
    EXPECT_NEAR(grad(logistic)(array(x)).item<double>(), 0, 1e-6);
    EXPECT_NEAR(jacfwd(logistic)(array(x)).item<double>(), 0, 1e-6);
  }
  expect_slope([](X y) { return full({}, 300, f16) / y; }, full({}, 300, f16), {-1.0 / 300}, 2e-3);
  expect_slope([](X v) { return angle(complex(v[0], v[1])); }, array({3e-25F, 4e-25F}),
               {-1.6e24, 1.2e24});
}

TEST(Quotient, GivesAHandWrittenSoftmaxItsGradient) {
  const double p = 1 / (1 + std::exp(1.0));
  expect_slope([](X x) { return (exp(x) / sum(exp(x)))[0]; }, array({50.F, 51.F}),
               {p * (1 - p), -p * (1 - p)});
}

TEST(VanishingSlope, TimesAnInfiniteOneIsNotANumber) {
  expect_slope([](X x) { return cos(sqrt(x)); }, array(0.0), {kNaN});
  expect_slope([](X x) { return square(sqrt(x)); }, array(0.0), {kNaN});
  expect_slope([](X x) { return cbrt(x * x * x); }, array(0.0), {kNaN});
}

TEST(VanishingSlope, LeavesNoPlausibleHessianAtAKink) {
  const auto is_right_or_nan = [](X second, double right) {
    return std::ranges::all_of(numbers(second),
                               [&](double x) { return std::isnan(x) || x == right; });
  };
  EXPECT_TRUE(is_right_or_nan(
      diag(hessian([](X x) { return square(linalg::vector_norm(x)); })(zeros({2}))), 2));
  EXPECT_TRUE(is_right_or_nan(hessian([](X x) { return square(abs(x)); })(zeros({})), 2));
  EXPECT_TRUE(
      is_right_or_nan(diag(hessian([](X x) { return square(hypot(x[0], x[1])); })(zeros({2}))), 2));
  expect_slope([](X x) { return square(linalg::vector_norm(x)); }, zeros({2}), {0, 0});
}

TEST(ExactZero, OfAConstantFactorHidesAnInfiniteSlope) {
  expect_slope([](X x) { return sum(sqrt(x * array({0.0, 2.0}))); }, array(2.0), {0.5});
  expect_slope([](X x) { return sum(array({0.0, 1.0}) * sqrt(x)); }, array({0.0, 4.0}), {0, 0.25});
}

TEST(ExactZero, OfADroppedElementHidesAnInfiniteSlope) {
  expect_slope([](X x) { return sqrt(x)[1]; }, array({0.0, 4.0}), {0, 0.25});
  expect_slope([](X x) { return sum(log(x)[array({1})]); }, array({0.0, 4.0}), {0, 0.25});
  expect_slope([](X x) { return sum(sqrt(concat({zeros({1}, f64), x}))); }, array({4.0}), {0.25});
}

TEST(ExactZero, OfAFlatPieceHidesAnInfiniteSlope) {
  expect_slope([](X x) { return sum(sqrt(maximum(x, 0))); }, array({-1.0, 4.0}), {0, 0.25});
  expect_slope([](X x) { return sum(sqrt(where(x > 0, x, 0))); }, array({-1.0, 4.0}), {0, 0.25});
  expect_slope([](X x) { return sum(sqrt(nn::relu(x))); }, array({-1.0, 4.0}), {0, 0.25});
}

TEST(ExactZero, IsFollowedThroughALoop) {
  const auto f = [](X x) { return fori_loop(0, 2, [](X, X carry) { return sqrt(carry); }, x)[1]; };
  expect_slope(f, array({0.0, 16.0}), {0, 1.0 / 32});
}

}  // namespace
}  // namespace systole::testing::zeros_in_slopes
