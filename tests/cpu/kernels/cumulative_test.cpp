#include "support/arrays.hpp"

namespace systole::testing::totals {
namespace {

using X = const Array&;
using Numbers = std::vector<double>;

/// Along the middle one of three axes.
template <class Combine>
Numbers by_loop(X x, Combine combine) {
  Numbers totals = numbers(x);
  const std::int64_t steps = x.shape(1), width = x.shape(2);
  for (std::int64_t i = 0; i < x.size(); ++i) {
    if (i / width % steps > 0) totals[i] = combine(totals[i - width], totals[i]);
  }
  return totals;
}

TEST(CumulativeKernel, MatchesALoopInEveryShapeAndDtype) {
  const auto all = [](X x) {
    return std::vector{cumulative_sum(x, 1), cumulative_max(x, 1), cumulative_min(x, 1),
                       cumulative_prod(where(x < 0, -ones_like(x), 1), 1)};
  };
  for (const Shape& shape : {Shape{1, 1500, 1}, {7, 300, 19}, {1, 70, 2100}}) {
    for (const DType dtype : {f32, f64, i32, i64, i16}) {
      const Array x = astype(round(noise(shape, 1) * 20) - 11, dtype);
      const std::vector<Array> totals = jit(all)(x);
      EXPECT_EQ(numbers(totals[0]), by_loop(x, std::plus()));
      EXPECT_EQ(numbers(totals[1]), by_loop(x, [](double a, double b) { return std::max(a, b); }));
      EXPECT_EQ(numbers(totals[2]), by_loop(x, [](double a, double b) { return std::min(a, b); }));
      EXPECT_EQ(numbers(totals[3]), by_loop(where(x < 0, -1, 1), std::multiplies()));
      if (dtype == f64) {
        EXPECT_TRUE(agree(compile_stablehlo(to_stablehlo(all, x))(x), totals));
      }
    }
  }
}

TEST(CumulativeKernel, CarriesANaNToTheEnd) {
  const Array x = astype(arange(2000), f32).at(700).set(kNaN);
  for (const Array& totals : {cumulative_max(x), cumulative_min(x), cumulative_sum(x)})
    EXPECT_EQ(count_nonzero(isnan(totals)).item<int>(), 1300);
}

// One running f32 sum of these terms is off by 1%.
TEST(CumulativeKernel, KeepsItsDigits) {
  EXPECT_NEAR(cumulative_sum(full({1'000'000}, 0.1))[-1].item<double>(), 1e5, 0.01);
}

TEST(CumulativeKernel, GivesAGradientThatCountsTheLaterTotals) {
  const auto slopes = grad([](X x) { return sum(cumulative_sum(x, 0)); });
  Numbers expected;
  for (int later = 600; later > 0; --later) expected.insert(expected.end(), 3, later);
  EXPECT_EQ(numbers(slopes(ones({600, 3}))), expected);
}

TEST(CumulativeKernel, GivesAnExtremesGradientToTheLastTiedElementAtAnySize) {
  for (const auto& [copies, rest] : {std::pair(1, 2), {1, 20}, {400, 2}, {400, 20}}) {
    const Array x = tile(concat({array({1.0F, 3.0F, 2.0F, 3.0F}), zeros({rest})}), {copies, 1});
    const Numbers expected =
        numbers(tile(concat({array({1, 2, 0, 1 + rest}), zeros({rest}, i32)}), {copies, 1}));
    EXPECT_EQ(numbers(grad([](X y) { return sum(cumulative_max(y, 1)); })(x)), expected);
    EXPECT_EQ(numbers(grad([](X y) { return sum(cumulative_min(transpose(y), 0)); })(-x)),
              expected);
  }
}

TEST(CumulativeKernel, KeepsTheNaNOfAnUnusedTotalOutOfTheGradient) {
  const auto slopes = grad([](X x) { return sum(where(x > 0, cumulative_sum(sqrt(x)), 0)); });
  Numbers expected(2000);
  for (int i = 0; i < 1000; ++i) expected[i] = 0.25 * (1000 - i);
  EXPECT_EQ(numbers(slopes(where(arange(2000) < 1000, 4.0, -1.0))), expected);
}

}  // namespace
}  // namespace systole::testing::totals
