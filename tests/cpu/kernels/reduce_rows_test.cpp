#include "cpu/kernels/reduce_rows.hpp"

#include <numeric>

#include "cpu/kernels/harness.hpp"

namespace systole::detail::kernels {
namespace {

template <typename Float>
std::vector<Float> reduced(Reducer how, const std::vector<Float>& x, Index rows, Index threads) {
  std::vector<Float> result(rows);
  SpawnedThreads pool(threads);
  reduce_rows<Float>({how, rows, std::ssize(x) / rows, x.data()}, result.data(), pool);
  return result;
}

template <typename Float>
void expect_plain_results(Index rows, Index columns) {
  std::mt19937 random(3);
  std::vector<Float> x(rows * columns);
  for (Float& each : x) each = static_cast<Float>(random() % 101) - 50;
  const auto sums = reduced(Reducer::sum, x, rows, 3);
  const auto greatest = reduced(Reducer::maximum, x, rows, 3);
  const auto least = reduced(Reducer::minimum, x, rows, 3);
  for (Index i = 0; i < rows; ++i) {
    const std::span row(x.data() + i * columns, columns);
    ASSERT_EQ(sums[i], std::accumulate(row.begin(), row.end(), 0.0)) << columns;
    ASSERT_EQ(greatest[i], std::ranges::max(row)) << columns;
    ASSERT_EQ(least[i], std::ranges::min(row)) << columns;
  }
}

class RowKernel : public EveryTarget {};
SYSTOLE_ON_EVERY_TARGET(RowKernel);

TEST_P(RowKernel, MatchesALoopAtEveryLength) {
  for (const Index columns : {1, 2, 3, 7, 8, 15, 16, 17, 63, 64, 100, 2048, 2049, 300'001}) {
    expect_plain_results<float>(5, columns);
    expect_plain_results<double>(5, columns);
  }
}

TEST_P(RowKernel, RoundsEachProductBeforeItAdds) {
  for (const Index columns : {2, 18, 100, 5000}) {
    // The square of this number is not a float, so a fused multiply-add would leave a trace.
    const Floats x(3 * columns, 1 + 0x1p-12F);
    Floats factors = x, sums(3, kNan);
    for (Index i = 0; i < 3 * columns; ++i) factors[i] *= i % columns < columns / 2 ? 1 : -1;
    factors.back() = 0;
    Threads alone;
    reduce_rows<float>({Reducer::sum, 3, columns, x.data(), factors.data()}, sums.data(), alone);
    EXPECT_EQ(sums, (Floats{0, 0, 1 + 0x1p-11F})) << columns;
  }
}

TEST_P(RowKernel, KeepsANaNOrAnInfinityInAnyPlace) {
  constexpr Index kSide = 83;
  Floats nans(kSide * kSide, 1), infinities = nans;
  for (Index i = 0; i < kSide; ++i) {
    nans[i * kSide + i] = kNan;
    infinities[i * kSide + i] = INFINITY;
  }
  for (const Reducer how : {Reducer::sum, Reducer::maximum, Reducer::minimum}) {
    for (const float each : reduced(how, nans, kSide, 1)) ASSERT_TRUE(std::isnan(each));
  }
  EXPECT_EQ(reduced(Reducer::sum, infinities, kSide, 1), Floats(kSide, INFINITY));
}

// One running f32 sum of these terms is off by 4%.
TEST_P(RowKernel, KeepsItsDigitsWithAnyNumberOfThreads) {
  const Floats x(5'000'000, 0.1F);
  EXPECT_NEAR(reduced(Reducer::sum, x, 1, 1)[0], 5e6 * 0.1F, 0.5);
  EXPECT_EQ(reduced(Reducer::sum, x, 1, 1), reduced(Reducer::sum, x, 1, 5));
}

}  // namespace
}  // namespace systole::detail::kernels
