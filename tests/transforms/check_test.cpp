// The primitive by which lifted code throws.
#include "array/apply.hpp"
#include "primitives/watcher.hpp"
#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using X = const Array&;

void check(X codes) {
  const auto raise = [](const std::vector<detail::ir::Literal>& values) {
    detail::fail("code {}.", code_in(values.at(0)));
  };
  detail::apply_operation("check",
                          {detail::ir::Op::check,
                           std::make_shared<const detail::ir::Watcher>(detail::ir::Watcher{raise})},
                          {astype(codes, i32)});
}

/// x, which fails with -x as its code if it is negative.
Array guarded(X x) {
  check(where(x < 0, ceil(-x), 0));
  return x;
}

/// Takes 2 away until x is at most 0, so it ends on a value that its body would refuse.
Array count_down(X x) {
  return while_loop([](X a) { return a > 0; }, [](X a) { return guarded(a - 1) - 1; }, x);
}

Array root_or_zero(X x) {
  return cond(x > -5, [&] { return sqrt(guarded(x)); }, [&] { return 0 * x; });
}

template <class F>
std::size_t occurrences(std::string_view word, const F& f, X x) {
  const std::string text = to_stablehlo(f, x);
  std::size_t count = 0;
  for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

TEST(Check, ThrowsTheLargestCodeAtOnceOutsideATrace) {
  check(array({0, 0}));
  check(zeros({0, 3}));
  EXPECT_ERROR("code 7.", check(array({0, 7, 3})));
  EXPECT_ERROR("code -2.", check(array({0, -2})));
}

TEST(Check, AUsersOwnThrowsItsMessage) {
  const auto f = jit([](X x) {
    for (const char* message : {"too low", "too low", "far too low"}) debug::check(x > 0, message);
    debug::check(x < 9, "too high");
    return matmul(x, x);
  });
  EXPECT_TRUE(is(f(array({1.0F, 2.0F})), "f32[]", {5}));
  EXPECT_ERROR("too low", f(array({1.0F, 0.0F})));
  EXPECT_ERROR("too high", f(array({1.0F, 9.0F})));
  EXPECT_ERROR("needs booleans", debug::check(array(1), ""));
}

TEST(Check, RunsOnEveryCallThoughNothingNeedsIt) {
  const auto f = jit([](X x) { return guarded(x - 1), x; });
  EXPECT_ERROR("code 2.", f(array(-1.0)));
  EXPECT_TRUE(is(f(array(3.0)), "f64[]", {3}));
  EXPECT_ERROR("code 1.", f(array(0.0)));
}

TEST(Check, IsLeftOutOfExportedPrograms) {
  EXPECT_EQ(occurrences("stablehlo.ceil", guarded, array(1.0)), 0);
}

TEST(Check, ThrowsTheFirstFailureInTime) {
  const auto step = [](X carry, X row) {
    check(row[0]);
    check(row[1]);
    return std::pair(carry, std::tuple());
  };
  const auto f = jit([&](X rows) { return scan(step, array(0), rows).first; });
  EXPECT_ERROR("code 3.", f(array(std::vector{0, 0, 0, 3, 9, 8}, {3, 2})));
  EXPECT_ERROR("code 2.", f(array(std::vector{2, 4, 5, 0, 0, 0}, {3, 2})));
}

TEST(Check, EndsTheCallbacksThatComeAfterIt) {
  std::vector<double> seen;
  const auto body = [&](X a) {
    debug::callback([&](X value) { seen.push_back(value.item<double>()); }, a);
    return guarded(a - 1);
  };
  EXPECT_ERROR("code 1.", while_loop([](X a) { return a > -4; }, body, array(2.0)));
  EXPECT_EQ(seen, (std::vector{2.0, 1.0, 0.0}));
}

TEST(Check, SparesMembersWhoseLoopHasEnded) {
  const auto f = jit(vmap(count_down));
  EXPECT_TRUE(is(f(array({1.0, 6.0, -9.0})), "f64[3]", {-1, 0, -9}));
  EXPECT_ERROR("code 1.", f(array({1.0, 4.5, -9.0})));
  EXPECT_TRUE(
      is(vmap(f)(array(std::vector{-3.0, -4.0, 5.0, -2.0}, {2, 2})), "f64[2,2]", {-3, -4, -1, -2}));
}

TEST(Check, InALoopsTestSeesOnlyTheValuesThatAMemberReaches) {
  const auto f = jit(vmap([](X x) {
    return while_loop([](X a) { return guarded(a) > 1; }, [](X a) { return a - 2; }, x);
  }));
  EXPECT_TRUE(is(f(array({0.0, 7.0})), "f64[2]", {0, 1}));
  EXPECT_ERROR("code 1.", f(array({0.0, 5.5})));
}

TEST(Check, SparesMembersThatTakeAnotherBranch) {
  const auto f = jit(vmap(root_or_zero));
  EXPECT_TRUE(is(f(array({4.0, -9.0})), "f64[2]", {2, 0}));
  EXPECT_TRUE(is(f(array({-8.0, -9.0})), "f64[2]", {0, 0}));
  EXPECT_ERROR("code 2.", f(array({-2.0, -9.0})));
}

TEST(Check, OfASharedValueCountsOnlyIfAMemberReachesIt) {
  const auto f = jit([](X xs, X shared) {
    return vmap(
        [&](X x) { return cond(x > 0, [&] { return guarded(shared); }, [&] { return x; }); })(xs);
  });
  EXPECT_TRUE(is(f(array({-1.0, -2.0}), array(-3.0)), "f64[2]", {-1, -2}));
  EXPECT_ERROR("code 3.", f(array({1.0, -2.0}), array(-3.0)));
}

TEST(Check, NeedsNoLoopOverTheBatch) {
  EXPECT_EQ(occurrences("stablehlo.while", vmap(root_or_zero), ones({5})), 0);
  EXPECT_EQ(occurrences("stablehlo.while", vmap(count_down), ones({5})), 1);
}

TEST(Check, SurvivesDerivativesInEitherOrderWithVmap) {
  const auto f = [](X x) { return root_or_zero(x) + 3 * count_down(x); };
  const auto inside = jit(vmap(grad(f)));
  const auto outside = jit(grad([&](X xs) { return sum(vmap(f)(xs)); }));
  const auto forward = jit([&](X xs) { return jvp(vmap(f), xs, ones_like(xs)).second; });
  const auto expect_checked = [](const auto& slopes) {
    EXPECT_TRUE(is(slopes(array({4.0, -9.0, 1.0})), "f64[3]", {3.25, 3, 3.5}));
    EXPECT_ERROR("code 2.", slopes(array({4.0, -2.0, 1.0})));
    EXPECT_ERROR("code 1.", slopes(array({4.5, -9.0, 1.0})));
  };
  expect_checked(inside);
  expect_checked(outside);
  expect_checked(forward);
}

TEST(Check, SurvivesCheckpointsScansAndCustomRules) {
  const auto doubled = [](X x) { return 2 * guarded(x); };
  const auto expect_checked = [](const auto& twice) {
    const auto slopes = jit(
        vmap(grad([&](X x) { return fori_loop(0, 2, [&](X, X a) { return twice(a) - 3; }, x); })));
    EXPECT_TRUE(is(slopes(array({2.0, 5.0})), "f64[2]", {4, 4}));
    EXPECT_ERROR("code 3.", slopes(array({2.0, 0.0})));
  };
  expect_checked(checkpoint(doubled));
  expect_checked(custom_jvp(doubled, [](X, X, X dx) { return 2 * dx; }));
  expect_checked(custom_vjp(doubled, [](X, X, X dy) { return 2 * dy; }));
}

TEST(Check, IsThrownBeforeTheNanThatFollowsFromIt) {
  const auto f = jit(debug::check_nans([](X x) { return log(guarded(x) - 1); }));
  EXPECT_TRUE(is(f(array(2.0)), "f64[]", {0}));
  EXPECT_ERROR("code 4.", f(array(-4.0)));
  EXPECT_ERROR("first made by log", f(array(0.5)));
}

/// The minimum is at the square of `p`, and the search starts at `p`.
template <class Minimize>
void expect_checked_minimum(const Minimize& minimize) {
  const auto solve = [&](X p) {
    return minimize([&](X x) { return guarded(x + 100) - 100 - p * p; }, p).x;
  };
  const auto both = jit(vmap(value_and_grad(solve)));
  const auto [found, slopes] = both(array({1.0, 2.0, -3.0}));
  EXPECT_TRUE(is(found, "f64[3]", {1, 4, 9}, 1e-8));
  EXPECT_TRUE(is(slopes, "f64[3]", {2, 4, -6}, 1e-8));
  EXPECT_ERROR("code 5.", both(array({1.0, -105.0, 3.0})));
}

TEST(Check, WorksInsideBatchedLbfgs) {
  expect_checked_minimum([](const auto& residual, X start) {
    return optim::lbfgs([&](X x) { return square(residual(x)); }, start);
  });
}

TEST(Check, WorksInsideBatchedLevenbergMarquardt) {
  expect_checked_minimum(
      [](const auto& residual, X start) { return optim::levenberg_marquardt(residual, start); });
}

}  // namespace
}  // namespace systole::testing
