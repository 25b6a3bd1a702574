#include "cpu/kernels/reduce_columns.hpp"

#include "cpu/kernels/harness.hpp"
#include "support/arrays.hpp"

namespace systole::detail::kernels {
namespace {

template <typename Float>
std::vector<Float> down_columns(Reducer how, const std::vector<Float>& x, Index batch,
                                Index columns, Index threads = 3) {
  std::vector<Float> result(batch * columns, kNan);
  SpawnedThreads pool(threads);
  reduce_columns<Float>({how, batch, std::ssize(x) / batch / columns, columns, x.data()},
                        result.data(), pool);
  return result;
}

template <typename Float>
void expect_plain_columns(Index batch, Index rows, Index columns) {
  std::mt19937 random(3);
  std::vector<Float> x(batch * rows * columns);
  std::vector<Float> sums(batch * columns), greatest(sums.size(), -99), least(sums.size(), 99);
  for (Index i = 0; i < std::ssize(x); ++i) {
    x[i] = static_cast<Float>(random() % 101) - 50;
    const Index at = i / (rows * columns) * columns + i % columns;
    sums[at] += x[i];
    greatest[at] = std::max(greatest[at], x[i]);
    least[at] = std::min(least[at], x[i]);
  }
  ASSERT_EQ(down_columns(Reducer::sum, x, batch, columns), sums) << rows << ' ' << columns;
  ASSERT_EQ(down_columns(Reducer::maximum, x, batch, columns), greatest) << rows << ' ' << columns;
  ASSERT_EQ(down_columns(Reducer::minimum, x, batch, columns), least) << rows << ' ' << columns;
}

class ColumnKernel : public EveryTarget {};
SYSTOLE_ON_EVERY_TARGET(ColumnKernel);

TEST_P(ColumnKernel, MatchesALoopInEveryShape) {
  for (const Index rows : {1, 5, 32, 33, 64, 79, 1100}) {
    for (const Index columns : {1, 3, 16, 17, 63, 64, 2051}) {
      expect_plain_columns<float>(columns > 100 ? 1 : 3, rows, columns);
      expect_plain_columns<double>(2, rows, columns % 100);
    }
  }
}

TEST_P(ColumnKernel, KeepsANaNInAnyPlace) {
  constexpr Index kSide = 83;
  Floats x(kSide * kSide, 1);
  for (Index i = 0; i < kSide; ++i) x[i * kSide + i] = kNan;
  for (const Reducer how : {Reducer::sum, Reducer::maximum, Reducer::minimum}) {
    for (const float each : down_columns(how, x, 1, kSide)) ASSERT_TRUE(std::isnan(each));
  }
}

// One running f32 sum of these terms is off by 1.6e-3.
TEST_P(ColumnKernel, KeepsItsDigitsWithAnyNumberOfThreads) {
  const Floats tenths(16 * 200'000UL, 0.1F);
  EXPECT_NEAR(down_columns(Reducer::sum, tenths, 1, 16)[15], 2e4, 0.04);
  EXPECT_EQ(down_columns(Reducer::sum, tenths, 1, 16, 1),
            down_columns(Reducer::sum, tenths, 1, 16, 5));
}

TEST(ReductionKernels, ReduceAnyAxesOfAFormulaAsXlaDoes) {
  const auto all = [](const Array& x) {
    std::vector<Array> results;
    for (const std::vector<int>& axes :
         std::vector<std::vector<int>>{{0}, {1}, {3}, {0, 1, 2}, {1, 2}, {2, 3}, {0, 3}}) {
      results.insert(results.end(), {sum(x, axes), sum(x * x, axes), max(x - 1, axes), min(x, axes),
                                     any(x > 1, axes), systole::all(x > -2, axes)});
    }
    return results;
  };
  for (const DType dtype : {f32, f64, bf16, f16}) {
    const Array x = astype(round(6 * (testing::noise({9, 20, 1, 37}, 1) - 0.55)), dtype);
    EXPECT_TRUE(testing::agree(jit(all)(x), jit(all, {.tuned_kernels = false})(x)));
  }
}

TEST(ReductionKernels, NeverStoreTheTermsOfAllPairs) {
  if (!plugin_info().tuned_kernels) GTEST_SKIP() << "this platform has no kernels";
  const auto nearest = [](const Array& x) {
    const Array gaps = expand_dims(x, 1) - x;
    return std::pair(sum(square(gaps), -1), min(sqrt(abs(gaps)), -1));
  };
  EXPECT_LT(compile(nearest, {}, zeros({500, 24})).memory().temporary, 500 * 500 * 4);
}

}  // namespace
}  // namespace systole::detail::kernels
