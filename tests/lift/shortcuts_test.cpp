#include "lift/corpus/shortcuts.hpp"

#include <numbers>

#include "support/arrays.hpp"

namespace systole::testing::shortcuts {
namespace {

using namespace corpus;
using X = const Array&;
using std::numbers::ln2;

/// The derivative is that of an input which may be off by 6e-11 of itself.
constexpr double kNudged = 3e-10;

/// In both modes.
template <class F>
void expect_slopes(const F& f, X x, double value, const std::vector<double>& slopes,
                   double tolerance = kNudged) {
  const auto [found, gradient] = jit(value_and_grad(f))(x);
  EXPECT_EQ(found.template item<double>(), value);
  EXPECT_TRUE(is(gradient, type_name(x), slopes, tolerance));
  EXPECT_TRUE(is(jacfwd(f)(x), type_name(x), slopes, tolerance));
}

template <class Native>
auto of_pair(Native* native) {
  return [f = lifted(native)](X v) { return f(v[0], v[1]); };
}

TEST(LiftedShortcut, HasTheSlopeOfTheGeneralPathAndTheNativeValue) {
  expect_slopes(lifted(skip_at_zero), array(0.0), 0, {3});
  expect_slopes(lifted(sentinel), array(0.0), 42, {3});
  expect_slopes(lifted(skip_at_one), array(1.F), 0, {1}, kRounding);
  expect_slopes(of_pair(power_with_shortcuts), array({3.0, 2.0}), 9, {6, 9 * std::log(3.0)});
  expect_slopes(of_pair(power_with_shortcuts), array({3.0, 0.0}), 1, {1e-100, std::log(3.0)});
  expect_slopes(of_pair(power_with_shortcuts), array({1.0, 2.5}), 1, {2.5, 0});
}

TEST(LiftedShortcut, MayBeTwoInequalities) {
  expect_slopes(lifted(three_ways), array(2.0), 0, {1});
  expect_slopes(lifted(two_ramps), array(0.0), 0, {1});
}

TEST(LiftedShortcut, MayBeForWholeNumbers) {
  expect_slopes(lifted(whole_orders), array(3.0), 8, {8 * ln2});
  expect_slopes(lifted(whole_after_shift), array(0.0), 8, {8 * ln2});
}

TEST(LiftedShortcut, MayLieInALoopOrEndOne) {
  const auto f = [](X weights) {
    return lifted(sparse_dot)(weights, array({2.0, 3.0, 5.0}), array(3));
  };
  expect_slopes(f, array({1.0, 0.0, 0.0}), 2, {2, 3, 5});
  expect_slopes(lifted(root_from_one), array(1.0), 1, {0.5});
}

TEST(LiftedShortcut, MayGuardALoopThatWouldNeverEnd) {
  expect_slopes(lifted(scaled_into_range), array(0.0), 0, {1});
}

TEST(LiftedShortcut, IsFoundForEachMemberOfABatchAndInSecondDerivatives) {
  const auto f = lifted(whole_orders);
  const Array orders = array({1.0, 1.5, 4.0});
  const auto total = [&](X all) { return sum(vmap(f)(all)); };
  EXPECT_TRUE(agree(jit(vmap(grad(f)))(orders), ln2 * exp2(orders), kNudged));
  EXPECT_TRUE(agree(jit(grad(total))(orders), ln2 * exp2(orders), kNudged));
  EXPECT_TRUE(is(hessian(f)(array(3.0)), "f64[]", {8 * ln2 * ln2}, kNudged));
  const auto by_base = [](X exponent) {
    return grad(lifted(power_with_shortcuts))(array(3.0), exponent);
  };
  EXPECT_TRUE(is(grad(by_base)(array(2.0)), "f64[]", {3 + 6 * std::log(3.0)}, kNudged));
}

TEST(LiftedShortcut, IsNoSwitchAndNoTestOfWhatIsNotDifferentiated) {
  expect_slopes(of_pair(by_mode), array({1.0, 3.0}), 6, {0, 2});
  expect_slopes([](X x) { return lifted(by_mode)(array(1.0), x); }, array(3.0), 6, {2});
  expect_slopes([](X time) { return lifted(growth_factor)(array(0.0), time); }, array(3.0), 3, {1});
}

TEST(LiftedShortcut, AroundASingularityKeepsARightSlopeAndGivesNoWrongOne) {
  expect_slopes(lifted(sinc_plus), array(0.0), 1, {1});
  expect_slopes(lifted(length_or_zero), array({0.0, 0.0}), 0, {0, 0});
  expect_slopes(lifted(entropy_term), array(0.0), 0, {0});
  expect_slopes([](X rate) { return lifted(growth_factor)(rate, 3.0); }, array(0.0), 3, {4.5},
                3e-7);
  expect_slopes(lifted(turned_height), array({0.0, 0.0}), 0, {1, 0}, 3e-7);
  expect_slopes(lifted(cancelling_growth), array(0.0), 0.5, {kNaN});
}

TEST(LiftedShortcut, AtATieKeepsASubgradient) {
  expect_slopes(of_pair(larger_by_equality), array({2.0, 1.0}), 2, {1, 0});
  const Array tied = grad(of_pair(larger_by_equality))(array({1.0, 1.0}));
  EXPECT_EQ(sum(tied).item<double>(), 1);
  EXPECT_GE(min(tied).item<double>(), 0);
}

TEST(LiftedRounding, RoundsEachProductAsNativeCodeDoes) {
  const Array sides = linspace(0.1, 7.0, 64, f64);
  EXPECT_TRUE(agree(jit(vmap(lifted(leg)))(sides, sides + 0.0), zeros_like(sides)));
  EXPECT_EQ(lifted(leg)(array(0.1), array(0.1)).item<double>(), 0);
}

TEST(LiftedBits, OfSignsAndExponentsHaveExactSlopes) {
  expect_slopes(lifted(masked_sign), array(-3.0), 3, {-1});
  expect_slopes(lifted(flipped_sign), array(0.7), -0.7, {-1});
  expect_slopes(lifted(flipped_sign), array(0.0), 0, {-1});
  expect_slopes(lifted(times_eight), array(1e-200), 8 * 1e-200, {8});
  expect_slopes(lifted(high_and_low), array(1.1), high_and_low(1.1), {2.2});
}

// The first two are straight between powers of two.
TEST(LiftedBits, OfApproximationsHaveTheSlopesOfTheirGraphs) {
  expect_slopes(lifted(rough_log2), array(5.F), 2.25, {0.25});
  expect_slopes(lifted(rough_exp2), array(3.5F), 12, {8});
  expect_slopes(lifted(rough_inverse_root), array(4.F), rough_inverse_root(4), {-0.0625},
                kRounding);
}

}  // namespace
}  // namespace systole::testing::shortcuts
