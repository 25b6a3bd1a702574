#include "support/arrays.hpp"

namespace systole::testing::halves {
namespace {

using X = const Array&;

/// Each of the 2^16 numbers, NaNs and denormals among them.
Array every_bf16() { return bitcast(astype(arange(1 << 16), u16), bf16); }

TEST(HalfFloats, AreMovedBitForBit) {
  if (!plugin_info().tuned_kernels) GTEST_SKIP() << "elsewhere XLA may take them through f32";
  const auto moved = [](X x) {
    const Array rows = reshape(x, {256, 256});
    const Array picked = where(arange(256) % 3 == 0, rows, flip(rows, 0));
    return std::vector{transpose(rows), roll(rows, 9, 1), picked, rows.at(7).set(rows[250]),
                       pad(rows, 1)};
  };
  const auto bits = [](X x) { return bitcast(x, u16); };
  EXPECT_TRUE(agree(tree::map(bits, jit(moved)(every_bf16())), jit(moved)(bits(every_bf16()))));
}

TEST(HalfFloats, AreRoundedAfterEveryStep) {
  // 1 + 2^-8 is a tie, which goes to 1.
  const auto steps = [](X one, X small) {
    return std::vector{one + small + small - one, maximum(one + small, one) - one,
                       one.at(2).add(small[0]) - one, -abs(one + small) + one};
  };
  for (const std::int64_t size : {5, 5000}) {
    for (const Array& y : jit(steps)(ones({size}, bf16), full({size}, 0x1p-8, bf16)))
      EXPECT_EQ(numbers(y), std::vector<double>(size));
  }
}

TEST(HalfFloats, AreUpdatedInPlace) {
  if (!plugin_info().tuned_kernels) GTEST_SKIP() << "this is the CPU's pass";
  const auto written = [](X cache, X row) {
    return fori_loop(0, 100, [&](X i, X own) { return own.at(i).set(own[i] * row + 1); }, cache);
  };
  const Array cache = zeros({1000, 1000}, bf16);
  EXPECT_LT(compile(written, {}, cache, cache[0]).memory().temporary, 100'000);
}

}  // namespace
}  // namespace systole::testing::halves
