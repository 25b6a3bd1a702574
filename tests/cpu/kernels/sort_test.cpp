#include <algorithm>
#include <numeric>
#include <random>

#include "support/arrays.hpp"

namespace systole::testing::sorting {
namespace {

using Numbers = std::vector<double>;

bool comes_first(double x, double y) { return x < y || (!std::isnan(x) && std::isnan(y)); }

/// With many ties, both zeros, and for floats infinities and NaNs of both signs.
Array awkward(const Shape& shape, DType dtype) {
  std::mt19937 random(7);
  const Numbers special{0.0, -0.0, kNaN, -kNaN, kInfinity, -kInfinity};
  Numbers values(shape[0] * shape[1]);
  for (double& x : values)
    x = random() % 8 == 0 ? special[random() % 6] : static_cast<double>(random() % 201) - 100;
  return astype(array(values, shape), dtype);
}

Numbers positions(const Array& x, std::int64_t kept, bool descending) {
  const Numbers values = numbers(x);
  Numbers all;
  for (std::int64_t row = 0; row < x.shape(0); ++row) {
    std::vector<int> order(x.shape(1));
    std::iota(order.begin(), order.end(), 0);
    const double* own = values.data() + row * x.shape(1);
    std::ranges::stable_sort(order, [&](int i, int j) {
      return descending ? comes_first(own[j], own[i]) : comes_first(own[i], own[j]);
    });
    all.insert(all.end(), order.begin(), order.begin() + kept);
  }
  return all;
}

TEST(SortKernel, IsStableInEveryDtypeAndAlongEitherAxis) {
  const auto all = jit([](const Array& x) {
    return std::vector{argsort(x), transpose(argsort(transpose(x), 0)), sort(x),
                       top_k(x, (x.shape(1) + 99) / 100).indices};
  });
  for (const Shape& shape : {Shape{1, 20'000}, {300, 37}, {5, 1}}) {
    for (const DType dtype : {f32, f64, bf16, i8, i32, i64, u32, u64, boolean}) {
      const Array x = awkward(shape, dtype);
      const std::vector<Array> results = all(x);
      const Numbers order = positions(x, shape[1], false);
      EXPECT_EQ(numbers(results[0]), order);
      EXPECT_EQ(numbers(results[1]), order);
      EXPECT_EQ(numbers(results[3]), positions(x, (shape[1] + 99) / 100, true));
      const Numbers values = numbers(x), sorted = numbers(results[2]);
      for (std::int64_t i = 0; i < x.size(); ++i) {
        const double expected = values[i - i % shape[1] + static_cast<std::int64_t>(order[i])];
        ASSERT_TRUE(sorted[i] == expected ? std::signbit(sorted[i]) == std::signbit(expected)
                                          : std::isnan(sorted[i]) && std::isnan(expected));
      }
    }
  }
}

TEST(SortKernel, FindsTheGreatestOfRisingNumbersAndOfAllOfThem) {
  const Array x = arange(5000, f32);
  EXPECT_TRUE(is(top_k(x, 3).values, "f32[3]", {4999, 4998, 4997}));
  EXPECT_TRUE(agree(top_k(x, 5000).values, flip(x)));
  EXPECT_TRUE(is(top_k(ones({5000}), 2).indices, "i32[2]", {0, 1}));
}

}  // namespace
}  // namespace systole::testing::sorting
