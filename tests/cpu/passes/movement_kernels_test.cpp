#include <algorithm>

#include "support/arrays.hpp"

namespace systole::testing {
namespace {

TEST(TransposeKernel, MovesEveryElementInEveryOrderOfAxes) {
  const Shape shape{9, 1, 70, 33}, strides{70L * 33, 0, 33, 1};
  std::vector<double> counted(9UL * 70 * 33);
  for (std::size_t i = 0; i < counted.size(); ++i) counted[i] = static_cast<double>(i);
  std::vector<std::vector<int>> orders{{0, 1, 2, 3}};
  for (auto order = orders[0]; std::ranges::next_permutation(order).found;) orders.push_back(order);
  const auto permuted = jit([&](const Array& x) {
    std::vector<Array> all;
    all.reserve(orders.size());
    for (const auto& order : orders) all.push_back(permute_dims(x, order));
    return all;
  });
  for (const DType dtype : {i16, i32, f64}) {
    const Array x = astype(array(counted, shape), dtype);
    EXPECT_EQ(permuted.stablehlo(x).find("systole_transpose") != std::string::npos,
              plugin_info().tuned_kernels);
    const std::vector<Array> results = permuted(x);
    for (std::size_t k = 0; k < orders.size(); ++k) {
      std::vector<double> expected(counted.size());
      for (std::int64_t i = 0; i < x.size(); ++i) {
        for (std::int64_t rest = i, axis = 3; axis >= 0; rest /= shape[orders[k][axis--]])
          expected[i] +=
              static_cast<double>(rest % shape[orders[k][axis]] * strides[orders[k][axis]]);
      }
      EXPECT_EQ(numbers(results[k]), expected);
    }
  }
}

TEST(ConcatenateKernel, JoinsSlicesAlongAnyAxis) {
  const auto joined = [](const Array& x) {
    std::vector<Array> all;
    for (const int axis : {0, 1, 2}) {
      all.push_back(roll(x, 5, axis));
      all.push_back(concat({slice_in_dim(x, 2, 7, axis), slice_in_dim(x, 3, 3, axis), x}, axis));
    }
    return all;
  };
  for (const DType dtype : {u8, bf16, f32, c64}) {
    const Array x = astype(reshape(arange(9 * 40 * 301) % 251, {9, 40, 301}), dtype);
    EXPECT_EQ(jit(joined).stablehlo(x).find("systole_concatenate") != std::string::npos,
              plugin_info().tuned_kernels);
    EXPECT_TRUE(agree(jit(joined)(x), jit(joined, {.tuned_kernels = false})(x)));
  }
}

}  // namespace
}  // namespace systole::testing
