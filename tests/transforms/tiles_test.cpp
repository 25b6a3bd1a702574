#include "cpu/kernels/threads.hpp"
#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using X = const Array&;

/// It never ends for zeros, so they cannot be what fills the last tile.
Array grow_past_ten(X x, X factor) {
  return while_loop([](X y) { return y < 10; }, [&](X y) { return y * factor; }, x);
}

int steps_from(double x, double factor) {
  int steps = 0;
  while (x < 10) {
    x *= factor;
    ++steps;
  }
  return steps;
}

class Tiles : public ::testing::TestWithParam<std::int64_t> {};
INSTANTIATE_TEST_SUITE_P(Members, Tiles, ::testing::Values(255, 256, 257, 1000));

TEST_P(Tiles, GiveEachMemberItsValueAndItsShareOfTheGradient) {
  const Array x = noise({GetParam()}, 1);
  const auto total = [](X starts, X factor) {
    const Array ends = vmap(grow_past_ten, {0, std::nullopt})(starts, factor);
    return std::pair(sum(ends), ends);
  };
  const auto [slopes, ends] = jit(grad<0, 1>(total))(x, array(1.5));
  std::vector<double> values;
  std::vector<double> by_start;
  double by_factor = 0;
  for (const double start : x.to_vector<double>()) {
    const int steps = steps_from(start, 1.5);
    by_start.push_back(std::pow(1.5, steps));
    values.push_back(start * by_start.back());
    by_factor += steps * values.back() / 1.5;
  }
  EXPECT_TRUE(is(ends, type_name(x), values, 1e-14));
  EXPECT_TRUE(is(std::get<0>(slopes), type_name(x), by_start, 1e-14));
  EXPECT_TRUE(is(std::get<1>(slopes), "f64[]", {by_factor}, 1e-13));
}

TEST(TilesOfABatch, RunAUsersRuleOnNoPadding) {
  const auto normalising =
      custom_vjp([](X x) { return x; }, [](X, X, X dy) { return dy / abs(dy); });
  const auto one = [&](X x, X shift) {
    return grow_past_ten(x, array(2.0)) + normalising(x * shift);
  };
  const auto total = [&](X shift) {
    return sum(vmap(one, {0, std::nullopt})(ones({257}, f64), shift));
  };
  EXPECT_TRUE(is(jit(grad(total))(array(3.0)), "f64[]", {257}));
}

TEST(TilesOfABatch, AreUsedForLoopsOnTheCpuOnly) {
  const auto all = vmap(grow_past_ten, {0, std::nullopt});
  const Array x = ones({640}, f64);
  const auto is_tiled = [](const std::string& text) {
    return text.find("tensor<10x64xf64>") != std::string::npos;
  };
  EXPECT_EQ(is_tiled(jit(all).stablehlo(x, array(2.0))), devices()[0].platform == "cpu");
  EXPECT_FALSE(is_tiled(to_stablehlo(all, x, array(2.0))));
  EXPECT_FALSE(is_tiled(jit(vmap([](X y) { return y * y; })).stablehlo(x)));
}

/// Enough work for each tile that several processors share the tiles.
Array wander(X start, X rate) {
  const auto step = [&](X x, X /*unused*/) {
    Array y = x;
    for (int i = 0; i < 40; ++i) y = y * rate + 0.25;
    return std::pair(y, array(0.0));
  };
  return scan(step, start, zeros({3}, f64)).first;
}

class SpreadTiles : public ::testing::TestWithParam<std::int64_t> {};
INSTANTIATE_TEST_SUITE_P(Members, SpreadTiles, ::testing::Values(32768, 50001));

TEST_P(SpreadTiles, GiveTheValuesAndGradientsOfTheClosedForm) {
  const Array x = noise({GetParam()}, 1);
  const double rate = 0.99, power = std::pow(rate, 120);
  const auto total = [](X starts, X shared) {
    const Array ends = vmap(wander, {0, std::nullopt})(starts, shared);
    return std::pair(sum(ends), ends);
  };
  const auto compiled = jit(grad<0, 1>(total));
  EXPECT_EQ(compiled.stablehlo(x, array(rate)).find("systole_spread") != std::string::npos,
            plugin_info().tuned_kernels && detail::kernels::usable_cpus() > 1);
  const auto [slopes, ends] = compiled(x, array(rate));
  std::vector<double> values;
  double by_rate = 0;
  for (const double start : x.to_vector<double>()) {
    const double limit = 0.25 / (1 - rate);
    values.push_back(limit + (start - limit) * power);
    by_rate += limit / (1 - rate) * (1 - power) + (start - limit) * 120 * power / rate;
  }
  EXPECT_TRUE(is(ends, type_name(x), values, 1e-13));
  EXPECT_TRUE(is(std::get<0>(slopes), type_name(x), std::vector(values.size(), power), 1e-13));
  EXPECT_TRUE(is(std::get<1>(slopes), "f64[]", {by_rate}, 1e-11));
}

TEST(SpreadSteps, LeaveToTheScanWhatReadsItsCarry) {
  constexpr std::int64_t kSteps = 600, kWidth = 64;
  const Array x = noise({kSteps, kWidth}, 2);
  const auto smoothed = [](X rows) {
    const auto step = [](X mean, X row) {
      const Array end = wander(row, array(0.5));
      return std::pair(0.75 * mean + end + row, std::pair(mean, end));
    };
    return scan(step, zeros({kWidth}, f64), rows);
  };
  const auto [last, each] = jit(smoothed)(x);
  std::vector<double> mean(kWidth), means;
  for (const double start : x.to_vector<double>()) {
    double& own = mean[means.size() % kWidth];
    means.push_back(own);
    own = 0.75 * own + 0.5 + start;
  }
  EXPECT_TRUE(is(last, "f64[64]", mean, 1e-14));
  EXPECT_TRUE(is(each.first, type_name(x), means, 1e-14));
  EXPECT_TRUE(is(each.second, type_name(x), std::vector(means.size(), 0.5), 1e-14));
}

TEST(BatchedLoop, HoldsTheCarriesThatAreReadWhileOthersOverflow) {
  const auto steps = [](X x) {
    using Carry = std::pair<Array, Array>;
    return while_loop([](const Carry& c) { return c.second < 100; },
                      [](const Carry& c) { return Carry(c.first + c.second, c.second * c.second); },
                      Carry(array(0.0), x))
        .first;
  };
  // The first member has long been infinite when the second ends.
  const Array x = array({50.0, 1.0001});
  const auto total = [&](X starts) { return vmap(steps)(starts)[0]; };
  const auto [value, slope] = value_and_grad(total)(x);
  EXPECT_TRUE(is(value, "f64[]", {50}));
  EXPECT_TRUE(is(slope, "f64[2]", {1, 0}));
}

}  // namespace
}  // namespace systole::testing
