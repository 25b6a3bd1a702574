#include "support/arrays.hpp"

namespace systole::testing::short_rows {
namespace {

using X = const Array&;

TEST(FlattenRows, ChangesNoResult) {
  const auto formulas = [](X x, X scales) {
    const Array shared = x * x + 1, unit = x / sqrt(sum(shared, -1, true));
    return std::vector{shared,        sqrt(shared) - x,
                       unit * scales, where(x > 0.5, unit, -shared),
                       x < unit,      matmul(unit + shared, ones({3, 2}, x.dtype()))};
  };
  for (const DType dtype : {f32, f64, bf16}) {
    const Array x = noise({80, 100, 3}, 1, dtype), scales = noise({3}, 2, dtype);
    // So few rows are not flattened.
    const auto in_parts = [&](X all, X own) {
      return scan([&](X, X part) { return std::pair(own, formulas(part, own)); }, own, all).second;
    };
    EXPECT_TRUE(
        agree(jit(formulas)(x, scales), jit(in_parts)(x, scales), dtype == bf16 ? 0 : 1e-7));
  }
}

TEST(FlattenRows, TakesAFormulaOfStoredArraysButNotACheapOneOfOthers) {
  if (!plugin_info().tuned_kernels) GTEST_SKIP() << "this is the CPU's pass";
  const auto is_flat = [](const auto& f) {
    return jit(f).stablehlo(zeros({8000, 3})).find("tensor<24000xf32>") != std::string::npos;
  };
  EXPECT_TRUE(is_flat([](X x) { return sqrt(x) + 2; }));
  EXPECT_FALSE(is_flat([](X x) { return x + x[0]; }));
}

TEST(FlattenRows, LeavesADonatedArrayInPlace) {
  if (!plugin_info().tuned_kernels) GTEST_SKIP() << "this is the CPU's pass";
  const auto step = [](X x) { return sqrt(x) * 0.5 + 1; };
  EXPECT_LT(compile(step, {.donate = {0}}, zeros({80'000, 3})).memory().temporary, 100'000);
}

}  // namespace
}  // namespace systole::testing::short_rows
