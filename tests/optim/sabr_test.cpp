// Calibrations of the SABR model, with its limits given as bounds, by `clip` and by a sigmoid.
#include "support/arrays.hpp"

namespace systole::testing::sabr {
namespace {

using X = const Array&;

/// Hagan's lognormal volatilities at nine strikes, for x = (alpha, beta, rho, nu).
Array smile(X x) {
  constexpr double kForward = 0.03, kYears = 2;
  const Array strikes =
      astype(array({0.01, 0.015, 0.02, 0.025, 0.029, 0.035, 0.04, 0.05, 0.06}), x.dtype());
  const Array alpha = x[0], beta = x[1], rho = x[2], nu = x[3];
  const Array moneyness = log(kForward / strikes), level = pow(kForward * strikes, (1 - beta) / 2);
  const Array z = nu / alpha * level * moneyness, skew = square((1 - beta) * moneyness);
  const Array chi = log((sqrt(1 - 2 * rho * z + z * z) + z - rho) / (1 - rho));
  const Array drift = square((1 - beta) * alpha / level) / 24 +
                      rho * beta * nu * alpha / (4 * level) + (2 - 3 * rho * rho) * nu * nu / 24;
  return alpha / (level * (1 + skew / 24 + skew * skew / 1920)) * z / chi * (1 + kYears * drift);
}

struct Market {
  Array lower = array({1e-3, 0.0, -0.9, 0.01}), upper = array({1.0, 1.0, 0.9, 1.0});
  Array start = array({0.05, 0.5, 0.0, 0.5});
  Array quotes = array({{0.6911, 0.5193, 0.3996, 0.3095, 0.2601, 0.2473, 0.2622, 0.3104, 0.3453},
                        {0.6214, 0.4927, 0.3974, 0.3243, 0.2775, 0.2169, 0.1743, 0.1232, 0.1182},
                        {0.4075, 0.3816, 0.3618, 0.3445, 0.3374, 0.3248, 0.3141, 0.3002, 0.2901},
                        {0.5409, 0.4496, 0.3826, 0.328, 0.2874, 0.2391, 0.2, 0.153, 0.1487},
                        {0.5915, 0.4576, 0.3609, 0.2837, 0.2382, 0.2384, 0.2717, 0.3401, 0.4024}});
  // From least_squares in SciPy 1.17.1, with exact derivatives and its tolerances at 1e-15. The
  // first two minima are inside the box.
  Array best = array({{0.0108128615, 0.142138541, -0.1367237749, 0.9875005626},
                      {0.0115380956, 0.1023937218, -0.8878274523, 0.4673026856},
                      {0.3418289819, 1.0, -0.7634691084, 0.17945578},
                      {0.1348301683, 0.7712637097, -0.9, 0.570042718},
                      {0.0839281397, 0.7386067939, -0.0952531697, 1.0}});
  Array costs = array({6.424094585084e-06, 4.155875025494e-06, 3.911162165025e-06,
                       3.986156256702e-06, 2.779222926802e-04});

  /// Both minimisers search for a u from `from`, whose parameters are `parameters(u)`.
  template <class F, class Limits>
  void expect_best_fits(const F& parameters, X from, const Limits& bounds) const {
    const auto fit = jit([&](X quoted) {
      const auto misfit = [&](X u) { return smile(parameters(u)) - quoted; };
      return std::array{optim::lbfgs([&](X u) { return sum(square(misfit(u))) / 2; }, from, bounds),
                        optim::levenberg_marquardt(misfit, from, bounds)};
    });
    for (int i = 0; i < quotes.shape(0); ++i) {
      for (const optim::Minimum<Array>& found : fit(quotes[i])) {
        EXPECT_TRUE(found.converged().item<bool>()) << i << ": " << found.status;
        EXPECT_TRUE(agree(found.value, costs[i], 1e-9)) << i;
        EXPECT_TRUE(agree(parameters(found.x), best[i], 1e-6)) << i;
      }
    }
  }
};

TEST(Minimisers, CalibrateSabrWithBounds) {
  const Market market;
  market.expect_best_fits([](X x) { return x; }, market.start,
                          optim::Bounds{market.lower, market.upper});
}

// On the first three smiles, a step ends beyond a limit that the minimum is not on.
TEST(Minimisers, CalibrateSabrThroughClip) {
  const Market market;
  market.expect_best_fits([&](X x) { return clip(x, market.lower, market.upper); }, market.start,
                          optim::Bounds<>{});
}

// On the last three smiles, the minimum is at infinity.
TEST(Minimisers, CalibrateSabrThroughASigmoid) {
  const Market market;
  market.expect_best_fits(
      [&](X u) { return market.lower + (market.upper - market.lower) * nn::sigmoid(u); },
      log((market.start - market.lower) / (market.upper - market.start)), optim::Bounds<>{});
}

/// A smile that barely tells beta from rho, and its least cost from SciPy as above. The minimum is
/// inside the box.
struct Shallow {
  std::vector<double> quotes;
  double cost;

  Array quoted() const { return astype(array(quotes, {9}), f32); }

  /// Whether the cost at `x`, taken in f64, is as near the least as an error of 8 roundings in each
  /// f32 volatility could bring it. That is about 0.1% of it.
  ::testing::AssertionResult is_best(X x) const {
    const Array exact = array(quotes, {9});
    const double excess = sum(square(smile(astype(x, f64)) - exact)).item<double>() / 2 - cost;
    const double blur = 8 * finfo(f32).eps * linalg::vector_norm(exact).item<double>();
    if (excess <= blur * std::sqrt(2 * cost)) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << x << " is " << 100 * excess / cost << "% too high";
  }
};

template <class F, class Limits>
void expect_best_fits_in_f32(const std::vector<Shallow>& smiles, const F& parameters,
                             const Limits& bounds) {
  const Array start = astype(Market().start, f32);
  const auto fit = jit([&](X quoted) {
    const auto misfit = [&](X u) { return smile(parameters(u)) - quoted; };
    return std::array{optim::lbfgs([&](X u) { return sum(square(misfit(u))) / 2; }, start, bounds),
                      optim::levenberg_marquardt(misfit, start, bounds)};
  });
  for (const Shallow& each : smiles) {
    for (const optim::Minimum<Array>& found : fit(each.quoted())) {
      EXPECT_TRUE(found.converged().item<bool>()) << each.cost << ": " << found.status;
      EXPECT_TRUE(each.is_best(parameters(found.x))) << each.cost;
    }
  }
}

TEST(Minimisers, FollowSabrsValleyInF32) {
  const std::vector<Shallow> smiles{
      {{0.46667, 0.43671, 0.41847, 0.40689, 0.39638, 0.38706, 0.38337, 0.37214, 0.36496},
       3.3089431225e-06},
      {{0.44359, 0.41895, 0.40519, 0.39627, 0.38981, 0.38258, 0.38274, 0.3731, 0.37046},
       5.5445137194e-06},
      {{0.34659, 0.32469, 0.31175, 0.30491, 0.30213, 0.2938, 0.29059, 0.28894, 0.28791},
       5.5174676039e-06},
      {{0.42644, 0.41332, 0.40925, 0.40565, 0.40543, 0.41032, 0.41019, 0.4124, 0.41889},
       5.7939077778e-06}};
  const Market market;
  const auto same = [](X x) { return x; };
  expect_best_fits_in_f32(smiles, same, optim::Bounds<>{});
  expect_best_fits_in_f32(smiles, same, optim::Bounds{market.lower, market.upper});
}

// The search ends beyond a limit, from where no single parameter gains more than f32's rounding.
TEST(Minimisers, ComeBackFromAClipIntoSabrsValleyInF32) {
  const Market market;
  const Array lower = astype(market.lower, f32), upper = astype(market.upper, f32);
  expect_best_fits_in_f32(
      {{{0.2269, 0.19832, 0.18373, 0.1811, 0.18252, 0.18989, 0.19787, 0.21252, 0.22503},
        4.1959135387e-07},
       {{0.47635, 0.40909, 0.38633, 0.39434, 0.40979, 0.44044, 0.46357, 0.50501, 0.53697},
        8.6655977154e-07},
       {{0.33028, 0.27126, 0.22937, 0.19635, 0.17198, 0.14457, 0.12687, 0.10583, 0.10097},
        1.2185429752e-06}},
      [&](X x) { return clip(x, lower, upper); }, optim::Bounds<>{});
}

// Without bounds the fit strays to where the formula loses most of its digits.
TEST(LevenbergMarquardt, DoesNotTakeNoiseInAValleyForAMinimum) {
  const Shallow market{
      {0.46671, 0.4297, 0.40743, 0.3861, 0.3713, 0.35716, 0.34438, 0.32559, 0.30915},
      4.1703777802e-06};
  const auto found = optim::levenberg_marquardt([&](X x) { return smile(x) - market.quoted(); },
                                                astype(Market().start, f32));
  if (found.is(optim::Status::stalled).item<bool>()) return;
  EXPECT_TRUE(found.converged().item<bool>());
  EXPECT_TRUE(market.is_best(found.x));
}

TEST(ImplicitDerivatives, OfASabrCalibrationOnABoundMatchFiniteDifferences) {
  constexpr double kStep = 1e-5;
  const Market market;
  // The first element moves the quotes, and the second the upper bounds.
  const auto calibrate = [&](X shift) {
    const Array quoted = market.quotes[4] + shift[0] * noise({9}, 1);
    const auto found =
        optim::levenberg_marquardt([&](X x) { return smile(x) - quoted; }, market.start,
                                   optim::Bounds{market.lower, market.upper + shift[1]});
    return concat({found.x, ravel(100 * found.value)});
  };
  const auto at = jit(vmap(calibrate));
  const Array steps = kStep * astype(eye(2), f64);
  EXPECT_TRUE(agree(transpose(jit(jacrev(calibrate))(zeros({2}, f64))),
                    (at(steps) - at(-steps)) / (2 * kStep), 1e-6));
}

}  // namespace
}  // namespace systole::testing::sabr
