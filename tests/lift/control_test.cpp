#include "lift/corpus/control.hpp"

#include <gtest/gtest.h>

#include "lift/compare.hpp"

namespace systole::testing {

TEST(LiftedControl, NestedConditions) {
  compare(corpus::income_tax,
          [](Random& r) { return std::tuple{r.real(-1, 14), r.integer(0, 5), r.one_in(2)}; });
}

TEST(LiftedControl, SwitchThatFallsThrough) {
  compare(corpus::ease, [](Random& r) {
    return std::tuple{static_cast<corpus::Easing>(r.integer(0, 4)), r.real(0, 1.2)};
  });
}

TEST(LiftedControl, ContinueFromASwitch) {
  compare(corpus::days_before, [](Random& r) {
    return std::tuple{r.integer(1590, 2410), r.integer(1, 12), r.integer(1, 28)};
  });
}

TEST(LiftedControl, Collatz) {
  compare(corpus::collatz_steps, [](Random& r) { return std::tuple{r.bits<std::uint32_t>()}; });
}

TEST(LiftedControl, Mandelbrot) {
  compare(corpus::mandelbrot,
          [](Random& r) { return std::tuple{r.real(-2, 0.6), r.real(-1.2, 1.2)}; });
}

TEST(LiftedControl, ReturnFromADoLoop) {
  compare(corpus::smallest_factor, [](Random& r) { return std::tuple{r.integer(-50, 5000)}; });
}

TEST(LiftedControl, GotoOutOfTwoLoops) {
  compare(corpus::pythagorean_leg, [](Random& r) { return std::tuple{r.integer(0, 100)}; });
}

TEST(LiftedControl, SwitchIntoALoop) {
  compare(corpus::unrolled_power_sum,
          [](Random& r) { return std::tuple{r.real(-1, 1), r.integer(-1, 14)}; });
}

TEST(LiftedControl, LoopMadeOfGotos) {
  compare(corpus::retry_with_backoff,
          [](Random& r) { return std::tuple{r.magnitude(0.5, 20), r.integer(0, 8)}; });
}

TEST(LiftedControl, IrreducibleCycle) {
  compare(corpus::zigzag,
          [](Random& r) { return std::tuple{r.real(-2, 2), r.integer(0, 20), r.one_in(2)}; });
}

TEST(LiftedControl, Interpreter) {
  compare(corpus::run_machine,
          [](Random& r) { return std::tuple{r.bits<std::uint64_t>(), r.integer(-99, 99)}; });
}

TEST(LiftedControl, ThousandFixedSteps) {
  // Each step may round differently, and the errors add up as a random walk.
  compare(corpus::pendulum, [](Random& r) { return std::tuple{r.real(-2, 2), r.real(0, 1)}; },
          {.ulps = 64});
}

TEST(LiftedControl, StepsUntilAnEvent) {
  compare(corpus::projectile_range,
          [](Random& r) { return std::tuple{r.real(0.2, 1.4), r.real(0, 0.2)}; });
}

}  // namespace systole::testing
