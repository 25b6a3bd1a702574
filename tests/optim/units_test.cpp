// The minimisers' verdicts do not depend on units, and `converged` means a minimum.
#include "support/arrays.hpp"

namespace systole::testing::verdicts {
namespace {

using optim::lbfgs;
using optim::levenberg_marquardt;
using optim::Status;
using X = const Array&;

::testing::AssertionResult ends_at(const optim::Minimum<Array>& found, X x, double tolerance) {
  if (!found.converged().item<bool>())
    return ::testing::AssertionFailure()
           << to_string(static_cast<Status>(found.status.item<int>())) << " at " << found.x;
  return agree(found.x / x, ones_like(found.x), tolerance);
}

Array valley_residuals(X v) { return stack({10 * (v[1] - v[0] * v[0]), 1 - v[0]}); }

TEST(Minimisers, FitALineToSmallData) {
  const Array t = linspace(0, 0.01, 50);
  EXPECT_TRUE(ends_at(lbfgs([&](X a) { return mean(square(a * t - 2 * t)); }, array(0.F)),
                      array(2.F), 1e-5));
  EXPECT_TRUE(ends_at(levenberg_marquardt([&](X a) { return a * t - 2 * t; }, array(0.F)),
                      array(2.F), 1e-5));
}

TEST(Minimisers, FindTheSameMinimumInAnyUnits) {
  const auto both = jit([](X height, X units) {
    const Array start = array({-1.2F, 1.F}) * units;
    return std::pair(
        lbfgs([&](X x) { return height * sum(square(valley_residuals(x / units))); }, start),
        levenberg_marquardt([&](X x) { return height * valley_residuals(x / units); }, start));
  });
  for (const float height : {1e-20F, 1e-6F, 1.F, 1e20F}) {
    for (const Array& units :
         {array({1.F, 1.F}), array({1e-7F, 1e-7F}), array({1e7F, 1e7F}), array({1e-4F, 1e4F})}) {
      const auto [by_gradients, by_squares] = both(array(height), units);
      EXPECT_TRUE(ends_at(by_gradients, units, 1e-3)) << height << ' ' << units;
      EXPECT_TRUE(ends_at(by_squares, units, 1e-4)) << height << ' ' << units;
    }
  }
}

TEST(Minimisers, LeaveAMaximumOrASaddleOnWhichTheyStart) {
  const auto wells = [](X v) { return square(v[0] * v[0] - 1) + square(v[1] - 2); };
  for (const Array& start : {array({0.0, 2.0}), array({0.0, 5.0}), array({0.F, 5.F})}) {
    auto found = lbfgs(wells, start);
    found.x = abs(found.x);
    EXPECT_TRUE(ends_at(found, astype(array({1, 2}), start.dtype()), 1e-4));
  }
  const auto product = levenberg_marquardt(
      [](X v) { return stack({v[0] * v[1] - 4, v[0] - v[1]}); }, zeros({2}, f64));
  EXPECT_TRUE(product.converged().item<bool>());
  EXPECT_TRUE(is(abs(product.x), "f64[2]", {2, 2}, 1e-9));
  EXPECT_TRUE(
      ends_at(lbfgs([](X x) { return x * x * x * (x + 4); }, array(0.0)), array(-3.0), 1e-9));
}

TEST(Minimisers, DoNotTakeAPlateauForAMinimum) {
  const auto bump = [](X x) { return exp(-square(x - 100)); };
  EXPECT_TRUE(lbfgs([&](X x) { return -bump(x); }, array(0.0)).is(Status::stalled).item<bool>());
  EXPECT_TRUE(levenberg_marquardt([&](X x) { return bump(x) - 1; }, array(0.0))
                  .is(Status::stalled)
                  .item<bool>());
  EXPECT_FALSE(lbfgs([](X x) { return exp(-x); }, array(0.F)).converged().item<bool>());
  EXPECT_TRUE(
      lbfgs([](X x) { return square(maximum(1 - x, 0)); }, array(-2.0)).converged().item<bool>());
}

TEST(Minimisers, ReachMinimaWhoseValuesAreLostInRounding) {
  EXPECT_TRUE(ends_at(lbfgs([](X x) { return sum(log(cosh(x - array({2.F, -3.F})))); }, zeros({2})),
                      array({2.F, -3.F}), 1e-4));
  EXPECT_TRUE(
      ends_at(lbfgs([](X x) { return 1e6 + square(x - 2); }, array(0.F)), array(2.F), 1e-5));
  EXPECT_TRUE(
      ends_at(lbfgs([](X v) { return 1e12 * square(v[0] - 1) + cosh(v[1] - 3); }, zeros({2})),
              array({1.F, 3.F}), 1e-4));
}

TEST(Lbfgs, FindsTheOneFlatDirectionOfAQuadraticInF32) {
  constexpr double kFlattest = 3e-4;
  for (const std::int64_t size : {3, 30}) {
    const Array gains = concat({pow(10, linspace(0, -1, size - 1, f64)), array({kFlattest})});
    const auto solve = jit([](X matrix, X target) {
      return lbfgs([&](X x) { return sum(square(matmul(matrix, x - target))); }, ones_like(target));
    });
    for (int seed = 0; seed < 8; ++seed) {
      const Array rotation = linalg::qr(noise({size, size}, seed) + eye(size)).q;
      const Array target = 2 * noise({size}, seed + 8, f32);
      // Rounding the product moves the minimum by about eps / kFlattest.
      EXPECT_TRUE(ends_at(solve(astype(expand_dims(gains, 1) * rotation, f32), target), target,
                          10 * finfo(f32).eps / kFlattest))
          << size << ' ' << seed;
    }
  }
}

TEST(Minimisers, ConvergeToZero) {
  for (const DType dtype : {f32, f64}) {
    const auto bowl =
        lbfgs([](X v) { return sum(square(v)) + v[0] * v[1] + pow(v[2], 4); }, ones({3}, dtype));
    const auto flat = lbfgs([](X x) { return pow(x, 4); }, full({}, 1.3, dtype));
    EXPECT_TRUE((bowl.converged() & flat.converged()).item<bool>());
    EXPECT_LT(maximum(max(abs(bowl.x)), abs(flat.x)).item<double>(), 1e-5);
  }
}

}  // namespace
}  // namespace systole::testing::verdicts
