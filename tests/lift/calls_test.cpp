#include "lift/corpus/calls.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "lift/compare.hpp"
#include "support/arrays.hpp"
#include "support/errors.hpp"

namespace systole::testing::calls {
namespace {

using namespace corpus;

auto two_reals(Random& r) { return std::tuple{r.real(-2, 2), r.real(-2, 2)}; }

TEST(SharedCalls, SideBySide) { compare(calls_side_by_side, two_reals); }

TEST(SharedCalls, OnBranches) {
  compare(calls_on_branches, [](Random& r) { return std::tuple{r.real(-2, 2), r.integer(0, 3)}; });
}

TEST(SharedCalls, ThatWaitForEachOther) {
  compare(calls_in_turn, [](Random& r) { return std::tuple{r.real(-2, 2)}; });
}

TEST(SharedCalls, InsideSharedCalls) { compare(nested_calls, two_reals); }

TEST(SharedCalls, WithResultsInMemory) { compare(calls_with_results_in_memory, two_reals); }

TEST(SharedCalls, ThatMayThrow) {
  compare(calls_that_may_throw,
          [](Random& r) { return std::tuple{r.real(-1.2, 1.7), r.real(-1.2, 1.2)}; });
}

TEST(SharedCalls, ThatAllocateAreFollowed) { compare(calls_that_allocate, two_reals); }

TEST(SharedCalls, HaveOneCopyOfTheFunction) {
  const Array x = array(0.5);
  EXPECT_LT(to_stablehlo(lifted(calls_side_by_side), x, x).size(),
            3 * to_stablehlo(lifted(one_call), x).size() / 2);
  EXPECT_EQ(lifted(calls_side_by_side).report(x, x), "");
}

TEST(SharedCalls, ReportTheFirstFailureAndItsCaller) {
  const auto error_of = [](double x, double y) -> std::string {
    try {
      lifted(calls_that_may_throw)(array(x), array(y)).item<double>();
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  const std::string first = error_of(-1.25, -1.25), second = error_of(-0.9, -2);
  const std::string third = error_of(-0.9, 2);
  for (const std::string& message : {first, second, third}) {
    EXPECT_NE(message.find("too low"), std::string::npos) << message;
    EXPECT_NE(message.find("called from corpus::calls_that_may_throw"), std::string::npos)
        << message;
  }
  // They differ only in the line of the call.
  EXPECT_LT(first, second);
  EXPECT_LT(second, third);
}

TEST(SharedCalls, AreNotMadeOnOtherBranchesOrAfterAFailure) {
  const auto f = lifted(calls_that_could_hang);
  EXPECT_NEAR(f(array(0.3), array(0.0)).item<double>(), calls_that_could_hang(0.3, 0), 1e-12);
  EXPECT_ERROR("too large", f(array(200.0), array(0.5)).item<double>());
  const auto [values, failed] = vmap(f.flagged())(array({0.3, 200.0, 0.1}), array({0.0, 0.0, 0.2}));
  EXPECT_TRUE(is(failed, "bool[3]", {0, 1, 0}));
  EXPECT_NEAR(values[2].item<double>(), calls_that_could_hang(0.1, 0.2), 1e-12);
}

TEST(SharedCalls, WaitForAnEarlierCallThatItselfHasToWait) {
  const auto f = lifted(calls_that_fail_in_turn);
  EXPECT_NEAR(f(array(0.3), array(5.0)).item<double>(), calls_that_fail_in_turn(0.3, 5), 1e-12);
  EXPECT_ERROR("too large", f(array(0.3), array(200.0)).item<double>());
}

TEST(SharedCalls, KeepTheDerivativeAtAShortcut) {
  constexpr double kStep = 1e-7;
  const double expected =
      (calls_with_a_shortcut(kStep, 0.4) - calls_with_a_shortcut(-kStep, 0.4)) / (2 * kStep);
  EXPECT_NEAR(grad(lifted(calls_with_a_shortcut))(array(0.0), array(0.4)).item<double>(), expected,
              1e-7);
}

TEST(CopiedTables, AreReadInPlaceUnlessTheyChange) {
  compare(copied_table, [](Random& r) { return std::tuple{r.real(-2, 2), r.integer(0, 5)}; });
}

// Natively these are 2^41 calls.
TEST(RepeatedCalls, OfABinomialTreeAreMadeOnce) {
  constexpr int kSteps = 40;
  double price = 0, by_strike = 0, weight = std::ldexp(1.0, -kSteps);
  for (int ups = 0; ups <= kSteps; ++ups) {
    const double gain = std::pow(1.02, ups) - 1.5;
    price += weight * std::max(gain, 0.0);
    by_strike -= gain > 0 ? weight : 0;
    weight *= (kSteps - ups) / (ups + 1.0);
  }
  const auto [value, slope] = jit(value_and_grad([&](const Array& strike, const Array& up) {
    return lifted(tree_price)(kSteps, up, strike);
  }))(array(1.5), array(1.02));
  EXPECT_NEAR(value.item<double>(), price, 1e-15);
  EXPECT_NEAR(slope.item<double>(), by_strike, 1e-15);
}

TEST(RepeatedCalls, DependOnTheMemoryThatTheyRead) {
  constexpr int kSide = 8;
  const Array a = noise({kSide, kSide}, 1) + astype(eye(kSide), f64);
  const auto f = [&](const Array& x) { return lifted(expanded_determinant)(kSide, x); };
  const auto [value, slopes] = jit(value_and_grad(f))(a);
  EXPECT_EQ(value.item<double>(), expanded_determinant(kSide, numbers(a).data()));
  EXPECT_TRUE(agree(slopes, linalg::det(a) * transpose(linalg::inv(a)), 1e-12));
  EXPECT_EQ(lifted(expanded_determinant).report(kSide, a), "");
}

TEST(WideFormulas, BecomeOperationsOnVectors) {
  constexpr int kSide = 11;
  const Array a = noise({kSide, kSide}, 1) + astype(eye(kSide), f64);
  const auto f = [&](const Array& x) { return lifted(expanded_determinant)(kSide, x); };
  // The minors take 11 * 2^10 products.
  EXPECT_LT(std::ranges::count(to_stablehlo(f, a), '\n'), kSide << 9);
  const auto [values, slopes] = jit(vmap(value_and_grad(f)))(stack({a, 2 * a}));
  EXPECT_EQ(values[0].item<double>(), expanded_determinant(kSide, numbers(a).data()));
  EXPECT_TRUE(agree(slopes[1], linalg::det(2 * a) * transpose(linalg::inv(2 * a)), 1e-11));
}

TEST(WideFormulas, HaveNoNaNFromBranchesThatAreNotTaken) {
  constexpr int kSteps = 60;
  const auto by_rows = [](int steps, double x) {
    std::vector<double> row;
    for (int ups = 0; ups <= steps; ++ups) row.push_back(std::sin(x * ups) * 0.9);
    for (int width = steps; width > 0; --width) {
      for (int ups = 0; ups < width; ++ups) {
        const double mean = 0.7 * row[ups + 1] - row[ups] / (ups + 4);
        row[ups] = mean > 0.25 ? std::sqrt(mean) - 0.25 : std::fmax(mean, -0.9);
      }
    }
    return row[0];
  };
  ASSERT_EQ(by_rows(9, 0.3), gated_tree(9, 0.3, 0.9));
  const auto f = [&](const Array& x, const Array& y) { return lifted(gated_tree)(kSteps, x, y); };
  EXPECT_NE(to_stablehlo(f, array(0.3), array(0.9)).find("tensor<60xf64>"), std::string::npos);
  const auto [value, slope] = jit(value_and_grad(f))(array(0.3), array(0.9));
  EXPECT_NEAR(value.item<double>(), by_rows(kSteps, 0.3), 1e-12 * std::abs(by_rows(kSteps, 0.3)));
  const double difference = (by_rows(kSteps, 0.3 + 1e-7) - by_rows(kSteps, 0.3 - 1e-7)) / 2e-7;
  EXPECT_NEAR(slope.item<double>(), difference, 1e-6 * std::abs(difference));
}

TEST(RepeatedCalls, ThatChangeMemoryAreAllMade) {
  EXPECT_EQ(lifted(counted_leaves)(5, array(0.7)).item<double>(), counted_leaves(5, 0.7));
}

}  // namespace
}  // namespace systole::testing::calls
