// Reverse mode through while_loop.
#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using X = const Array&;
using Pair = std::pair<Array, Array>;

/// A pendulum, until the clock passes `end`. No two steps have the same derivative.
Array swing(X angle, X gravity, X end) {
  struct State {
    Array time, angle, speed;
    SYSTOLE_FIELDS(time, angle, speed)
  };
  const auto step = [&](const State& s) {
    const Array speed = s.speed - 1e-3 * gravity * sin(s.angle);
    return State{s.time + 1, s.angle + 1e-3 * speed, speed};
  };
  return while_loop([&](const State& s) { return s.time < end; }, step,
                    State{array(0), angle, array(0.0)})
      .angle;
}

/// Its slopes by the angle and by gravity, carried forwards on the host.
std::vector<double> swing_slopes(double angle, double gravity, int steps) {
  double speed = 0;
  std::vector<double> of_angle{1, 0};
  std::vector<double> of_speed{0, 0};
  for (int i = 0; i < steps; ++i) {
    for (const int by : {0, 1}) {
      of_speed[by] -= 1e-3 * (gravity * std::cos(angle) * of_angle[by] + by * std::sin(angle));
      of_angle[by] += 1e-3 * of_speed[by];
    }
    speed -= 1e-3 * gravity * std::sin(angle);
    angle += 1e-3 * speed;
  }
  return of_angle;
}

Array slopes(X angle, X steps) {
  const auto [by_angle, by_gravity] = grad<0, 1>(swing)(angle, array(9.8), steps);
  return stack({by_angle, by_gravity});
}

TEST(WhileGradient, IsRightForAnyNumberOfSteps) {
  const auto f = jit(slopes);
  // The schedule changes where the steps pass 33, 561, 6545 and 58905.
  for (const int steps : {0, 1, 2, 32, 33, 34, 561, 562, 6546, 100'000}) {
    EXPECT_TRUE(is(f(array(1.2), array(steps)), "f64[2]", swing_slopes(1.2, 9.8, steps), 1e-9))
        << steps;
  }
}

TEST(WhileGradient, IsRightForMembersThatStopAtDifferentTimes) {
  const std::vector<double> angles{0.3, 1.2, 2.0, -1.0};
  const std::vector<int> steps{700, 0, 20'000, 35};
  const Array inside = vmap(slopes)(array(angles), array(steps));
  const Array outside = grad([&](X all) {
    return sum(vmap(swing, {0, std::nullopt, 0})(all, array(9.8), array(steps)));
  })(array(angles));
  for (int i = 0; i < 4; ++i) {
    const std::vector<double> expected = swing_slopes(angles[i], 9.8, steps[i]);
    EXPECT_TRUE(is(inside[i], "f64[2]", expected, 1e-9));
    EXPECT_TRUE(is(outside[i], "f64[]", {expected[0]}, 1e-9));
  }
}

TEST(WhileGradient, GoesThroughALoopInALoop) {
  // Newton's method for a root, repeated until the result is under 1.5: x^(1/8) for x = 200.
  const auto root = [](X a) {
    return while_loop([&](X r) { return abs(r * r - a) > 1e-13 * a; },
                      [&](X r) { return (r + a / r) / 2; }, a);
  };
  const auto f = [&](X x) { return while_loop([](X a) { return a > 2; }, root, x); };
  EXPECT_TRUE(is(vmap(grad(f))(array({200.0, 9.0})), "f64[2]",
                 {std::pow(200, -7.0 / 8) / 8, std::pow(9, -0.75) / 4}, 1e-10));
}

TEST(WhileGradient, DoesNotComputeASumAgainToGoBack) {
  const auto series = [](X x) {
    const auto add = [&](const Pair& s) { return Pair{s.first + 1, s.second + tanh(s.first * x)}; };
    return while_loop([&](const Pair& s) { return s.first < 100 * x; }, add,
                      Pair{array(0.0), array(0.0)})
        .second;
  };
  double slope = 0;
  for (int k = 0; k < 51; ++k) slope += k / std::pow(std::cosh(k * 0.505), 2);
  EXPECT_TRUE(is(grad(series)(array(0.505)), "f64[]", {slope}, 1e-13));
  // The loop itself has a term, and so has a step back. The steps between checkpoints just count.
  const std::string module = to_stablehlo(grad(series), array(0.505)), term = "stablehlo.tanh";
  EXPECT_EQ(module.find(term, module.find(term) + 1), module.rfind(term));
}

TEST(WhileGradient, AMemberThatHasStoppedGetsNoNaNFromLaterSteps) {
  // One more step would take the logarithm of a negative number.
  const auto f = [](X x) { return while_loop([](X a) { return a > 0; }, log, x); };
  const Array x = array({0.5, 10.0});
  const std::vector<double> expected{2, 1 / (10 * std::log(10) * std::log(std::log(10)))};
  EXPECT_TRUE(is(vmap(grad(f))(x), "f64[2]", expected, 1e-14));
  EXPECT_TRUE(is(grad([&](X all) { return sum(vmap(f)(all)); })(x), "f64[2]", expected, 1e-14));
}

}  // namespace
}  // namespace systole::testing
