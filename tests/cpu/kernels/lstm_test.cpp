#include "cpu/kernels/lstm.hpp"

#include <numeric>

#include "lstm_problem.hpp"

namespace systole::detail::kernels {
namespace {

// Around the vector widths, the tile height, the block depth, the span and the thin product.
constexpr LstmSizes kAwkwardSizes[] = {
    {1, 1, 1, 1},   {1, 1, 19, 37},  {2, 4, 9, 21}, {1, 9, 3, 16},  {9, 1, 5, 2},   {3, 7, 259, 5},
    {2, 5, 2, 261}, {5, 13, 17, 33}, {7, 41, 6, 7}, {2, 261, 3, 4}, {3, 4, 64, 64}, {270, 1, 2, 3}};

std::string describe(LstmSizes sizes) {
  return ::testing::PrintToString(std::array{sizes.steps, sizes.batch, sizes.inputs, sizes.hidden});
}

template <std::size_t Count>
std::array<std::vector<double>, Count> widen(const std::array<Floats, Count>& arrays) {
  std::array<std::vector<double>, Count> wide;
  for (std::size_t n = 0; n < Count; ++n) wide[n].assign(arrays[n].begin(), arrays[n].end());
  return wide;
}

/// Sums of some hundreds of terms err by about the square root of that many roundings.
void expect_close(const Floats& actual, const std::vector<double>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  double largest = 1;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  const double tolerance = 32 * std::numeric_limits<float>::epsilon() * largest;
  for (std::size_t n = 0; n < actual.size(); ++n) {
    ASSERT_NEAR(actual[n], expected[n], tolerance) << "at " << n;
  }
}

class LstmKernel : public EveryTarget {};
SYSTOLE_ON_EVERY_TARGET(LstmKernel);

TEST_P(LstmKernel, ResultsAndSavedValuesMatchTheReference) {
  for (const LstmSizes sizes : kAwkwardSizes) {
    SCOPED_TRACE(describe(sizes));
    const LstmProblem problem(sizes);
    const LstmOutcome outcome = problem.run();
    const ReferenceLstm reference(sizes, widen(problem.arguments));
    for (std::size_t n = 0; n < 3; ++n) expect_close(outcome.results[n], reference.results()[n]);
    expect_close(outcome.gates, reference.gates());
    expect_close(outcome.cells, reference.cells());
  }
}

TEST_P(LstmKernel, GradientMatchesTheReference) {
  for (const LstmSizes sizes : kAwkwardSizes) {
    SCOPED_TRACE(describe(sizes));
    const LstmProblem problem(sizes);
    const LstmOutcome outcome = problem.run();
    const auto expected =
        ReferenceLstm(sizes, widen(problem.arguments)).gradient(widen(problem.d_results));
    for (std::size_t n = 0; n < 6; ++n) expect_close(outcome.gradient[n], expected[n]);
  }
}

TEST_P(LstmKernel, GradientMatchesFiniteDifferences) {
  const LstmProblem problem({4, 3, 2, 5});
  const auto weights = widen(problem.d_results);
  const auto loss = [&](std::size_t argument, std::size_t element, double nudge) {
    auto arguments = widen(problem.arguments);
    arguments[argument][element] += nudge;
    const auto results = ReferenceLstm(problem.sizes, arguments).results();
    double sum = 0;
    for (std::size_t n = 0; n < 3; ++n) {
      sum = std::inner_product(results[n].begin(), results[n].end(), weights[n].begin(), sum);
    }
    return sum;
  };
  const LstmOutcome outcome = problem.run();
  for (std::size_t n = 0; n < 6; ++n) {
    std::vector<double> slopes(problem.arguments[n].size());
    for (std::size_t k = 0; k < slopes.size(); ++k) {
      slopes[k] = (loss(n, k, 1e-5) - loss(n, k, -1e-5)) / 2e-5;
    }
    expect_close(outcome.gradient[n], slopes);
  }
}

TEST_P(LstmKernel, SavingDoesNotChangeTheResults) {
  for (const LstmSizes sizes : kAwkwardSizes) {
    const LstmProblem problem(sizes);
    EXPECT_TRUE(problem.forward_only() == problem.run().results) << describe(sizes);
  }
}

TEST_P(LstmKernel, ThreadsDoNotChangeTheBits) {
  // Large enough to be shared out: the recurrence and the weight gradient, the thin product,
  // and the packing.
  for (const LstmSizes sizes : {LstmSizes{12, 23, 99, 67}, {2, 1, 90, 170}, {3, 3, 90, 170}}) {
    const LstmProblem problem(sizes);
    const LstmOutcome alone = problem.run();
    for (const std::int64_t threads : {2, 5}) {
      EXPECT_TRUE(problem.run(threads) == alone) << describe(sizes) << threads;
      EXPECT_TRUE(problem.forward_only(threads) == alone.results) << describe(sizes) << threads;
    }
  }
}

TEST_P(LstmKernel, SingleStepsGiveTheBitsOfAShortSequence) {
  const LstmProblem whole({8, 1, 11, 23});
  LstmProblem step({1, 1, 11, 23});
  step.arguments = whole.arguments;
  for (auto x = whole.arguments[0].begin(); x != whole.arguments[0].end(); x += 11) {
    step.arguments[0].assign(x, x + 11);
    const ResultArrays<float> results = step.forward_only();
    step.arguments[1] = results[1];
    step.arguments[2] = results[2];
  }
  EXPECT_EQ(step.arguments[1], whole.forward_only()[1]);
}

TEST_P(LstmKernel, NanReachesTheLaterStepsOfItsOwnRowOnly) {
  const LstmSizes sizes = {3, 4, 2, 19};
  LstmProblem problem(sizes);
  problem.arguments[0][(1 * sizes.batch + 2) * sizes.inputs] = kNan;
  const Floats ys = problem.forward_only()[0];
  for (std::int64_t at = 0; at < std::ssize(ys); ++at) {
    const std::int64_t sample = at / sizes.hidden;
    EXPECT_EQ(std::isnan(ys[at]), sample / sizes.batch >= 1 && sample % sizes.batch == 2) << at;
  }
}

TEST_P(LstmKernel, SaturatedGatesPassNoGradientToTheWeights) {
  LstmProblem problem({3, 4, 2, 19});
  for (float& bias : problem.arguments[5]) bias = std::copysign(1e30F, bias);
  const LstmOutcome outcome = problem.run();
  for (const std::size_t n : {3, 4, 5}) {
    EXPECT_EQ(outcome.gradient[n], Floats(outcome.gradient[n].size(), 0));
  }
}

TEST(LstmScratch, OneSampleNeedsNoRoomForWeights) {
  constexpr std::int64_t kWeights = std::int64_t{300 + 300} * 4 * 300;
  EXPECT_LT(lstm_scratch({1, 1, 300, 300}), kWeights / 50);
}

TEST(LstmScratch, DoesNotGrowWithALongSequence) {
  for (const auto scratch : {lstm_scratch, lstm_saving_scratch, lstm_gradient_scratch}) {
    EXPECT_EQ(scratch({1000, 8, 30, 40}), scratch({100000, 8, 30, 40}));
  }
}

}  // namespace
}  // namespace systole::detail::kernels
