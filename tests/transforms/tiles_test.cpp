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

TEST(TilesOfABatch, AreUsedForLoopsOnTheCpuOnly) {
  const auto all = vmap(grow_past_ten, {0, std::nullopt});
  const Array x = ones({640}, f64);
  const auto is_tiled = [](const std::string& text) {
    return text.find("tensor<10x64xf64>") != std::string::npos;
  };
  EXPECT_TRUE(is_tiled(jit(all).stablehlo(x, array(2.0))));
  EXPECT_FALSE(is_tiled(to_stablehlo(all, x, array(2.0))));
  EXPECT_FALSE(is_tiled(jit(vmap([](X y) { return y * y; })).stablehlo(x)));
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
