#include <cstdlib>
#include <numeric>

#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using X = const Array&;
using Seen = std::vector<double>;

class Callback : public ::testing::Test {
 protected:
  Array show(X x) {
    debug::callback([this](X value) { seen.push_back(value.item<double>()); }, x);
    return x;
  }
  Seen seen;
};

TEST_F(Callback, RunsOnEveryCallOfAJittedFunction) {
  const auto f = jit([&](X x) { return show(x + 1), x; });
  f(array(1));
  f(array(5));
  EXPECT_EQ(seen, (Seen{2, 6}));
  EXPECT_EQ(to_stablehlo(f, array(1)).find("stablehlo.add"), std::string::npos);
}

TEST_F(Callback, KeepsTheOrderOfLoopsAndBranches) {
  const auto body = [&](X a) {
    return cond(a % 2 == 0, [&] { return show(-a); }, [&] { return a; }), a + 1;
  };
  while_loop([&](X a) { return show(a) < 3; }, body, array(0));
  EXPECT_EQ(seen, (Seen{0, 0, 1, 2, -2, 3}));
}

TEST_F(Callback, ShowsEachMemberOnlyTheStepsThatItTakes) {
  const auto f = [&](X x) {
    return while_loop([](X a) { return a < 3; }, [&](X a) { return show(a) + 1; }, x);
  };
  EXPECT_TRUE(is(vmap(f)(array({1, 7, 2})), "i32[3]", {3, 7, 3}));
  EXPECT_EQ(seen, (Seen{1, 2, 2}));
}

TEST_F(Callback, IsNotRepeatedByAGradient) {
  const auto twice = checkpoint([&](X a) { return 2 * show(a); });
  const auto f = [&](X x) {
    return fori_loop(
        0, 2, [&](X, X a) { return twice(a); }, while_loop([](X a) { return a < 3; }, twice, x));
  };
  EXPECT_TRUE(is(jit(grad(f))(array(1.0)), "f64[]", {16}));
  EXPECT_EQ(seen, (Seen{1, 2, 4, 8}));
}

TEST_F(Callback, CanShowACotangent) {
  const auto spy = custom_vjp([](X x) { return x; }, [&](X, X, X dy) { return show(dy); });
  grad([&](X x) { return square(spy(x)); })(array(4.0));
  EXPECT_EQ(seen, Seen{8});
}

TEST_F(Callback, MissesNoIterationOfALongLoop) {
  fori_loop(0, 25'000, [&](X i, X) { return show(i); }, array(0));
  Seen expected(25'000);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(seen, expected);
}

TEST_F(Callback, MissesNoneHoweverLongTheNextLoopIs) {
  const auto count = jit(
      [&](X start, X end) {
        return while_loop([&](X i) { return i < end; }, [&](X i) { return show(i) + 1; }, start);
      },
      {.donate = {0}});
  for (const int end : {3, 12'000, 5, 40'000}) {
    seen.clear();
    EXPECT_EQ(count(array(0) + 0, array(end)).item<int>(), end);
    Seen expected(end);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(seen, expected);
  }
}

TEST(DebugPrint, WritesArraysAndTreesIntoItsLine) {
  const auto f =
      jit([](X x) { return debug::print("x = {}, layer = {}.", x, nn::Linear{x + 1, x[0]}), x; });
  ::testing::internal::CaptureStderr();
  f(array({1, 2}));
  EXPECT_EQ(::testing::internal::GetCapturedStderr(),
            "x = [1 2], layer = {weight: [2 3], bias: 1}.\n");
  EXPECT_ERROR("has places for 2 arguments, got 1", debug::print("{} {}", array(1)));
  EXPECT_ERROR("argument 0 holds no array", debug::print("{}", "text"));
}

TEST(DebugPrint, MayBeAllThatABranchDoes) {
  const auto f = jit([](X x) { cond(x > 1, [&] { debug::print("{} is over {}", x, 1); }, [] {}); });
  ::testing::internal::CaptureStderr();
  for (const int x : {0, 2}) f(array(x));
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "2 is over 1\n");
}

TEST(DebugPrint, SaysHowManyLinesItLeftOut) {
  ::testing::internal::CaptureStderr();
  fori_loop(0, 10'007, [](X i, X) { return debug::print("{}", i), i; }, array(0));
  EXPECT_NE(::testing::internal::GetCapturedStderr().find("\n4999\n(7 lines left out)\n5007\n"),
            std::string::npos);
}

TEST(CheckNans, NamesTheFirstOperationWhoseNaNReachesTheResult) {
  const auto f = jit(debug::check_nans([](X x) {
    const Array harmless = log(where(x > 0, sqrt(x), 1));
    return exp(harmless + log(x + 2)) * 3;
  }));
  EXPECT_TRUE(is(f(array({-1.0})), "f64[1]", {3}));
  EXPECT_ERROR("check_nans: a NaN in the result was first made by log (log number 2, of f64[1])",
               f(array({-3.0})));
}

TEST(CheckNans, LooksInsideLoopsAndDerivatives) {
  const auto countdown = [](X x) { return fori_loop(0, 9, [](X, X a) { return sqrt(a) - 1; }, x); };
  EXPECT_ERROR("sqrt (sqrt number 1, of f64[]), inside fori_loop",
               vmap(debug::check_nans(countdown))(array({50.0, 2.0})));
  EXPECT_ERROR("first made by the derivative of",
               debug::check_nans(grad([](X x) { return sqrt(x) - sqrt(2 * x); }))(array(0.0)));
}

TEST(CheckNans, NamesAnArgumentThatBringsOne) {
  EXPECT_ERROR("came in with argument 1's field `weight` (f64[1,1])",
               debug::check_nans([](X x, const nn::Linear& f) { return f(x); })(
                   array({1.0}), nn::Linear{array({{kNaN}}), std::nullopt}));
}

TEST(CheckNansDeathTest, TheVariableChecksEveryProgram) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [] {
    setenv("SYSTOLE_CHECK_NANS", "1", 1);
    const bool eager =
        throws_error("first made by asin", [] { (asin(array(2.0)) + 1).item<double>(); });
    const bool jitted =
        throws_error("SYSTOLE_CHECK_NANS: a NaN in the result was first made by log",
                     [] { jit(log)(array(-1.0)); });
    const Array x = array({-1.0, 4.0});
    const Array roots = sqrt(x);
    const bool masked = is(where(x > 0, roots, 0), "f64[2]", {0, 2}) &&
                        throws_error("made by sqrt", [&] { block_until_ready(roots); });
    std::_Exit(eager && jitted && masked && jit(log)(array(1.0)).item<double>() == 0 ? 0 : 1);
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace systole::testing
