#include "lift/corpus/traps.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "lift/compare.hpp"

namespace systole::testing {

TEST(LiftedTraps, SquareThatWrapsRound) {
  compare(corpus::wrapped_square, [](Random& r) { return std::tuple{r.bits<std::uint32_t>()}; });
}

TEST(LiftedTraps, NanIsNotPositiveAndZeroLosesItsSign) {
  const auto odd = [](Random& r) { return r.pick({std::nan(""), -0.0, 0.0, -2.0, 3.0}); };
  compare(corpus::signs_of_positives, [&](Random& r) { return std::tuple{odd(r), odd(r)}; },
          {.gradients = false});
}

TEST(LiftedTraps, StepsOverflowWhereTheirResultWouldNot) {
  const auto odd = [](Random& r) { return r.pick({-3.0, 0.5, 3.0, 720.0, 1e10}); };
  compare(corpus::overflowing_steps, [&](Random& r) { return std::tuple{odd(r), odd(r)}; },
          {.gradients = false});
}

TEST(LiftedTraps, SumsWithAConstantArgumentKeepTheirOrder) {
  const auto round =
      jit([](const Array& x) { return lifted(corpus::rounded_by_adding)(x, 0x1.8p52); });
  EXPECT_EQ(round(array(2.75)).item<double>(), 3);
}

TEST(LiftedTraps, PointerBesideAnIndexedArray) {
  compare(corpus::beside_a_pointer,
          [](Random& r) { return std::tuple{r.real(-3.4, 3.4), r.real(-1, 1)}; });
}

TEST(LiftedTraps, UnionOfANumberAndAPointer) {
  compare(corpus::number_or_pointer,
          [](Random& r) { return std::tuple{r.real(-1, 1), r.real(-1, 1)}; });
}

TEST(LiftedTraps, UnionOfAnIntegerAndAFloat) {
  compare(corpus::whole_or_real,
          [](Random& r) { return std::tuple{r.real(-1, 1), r.integer(-5, 5)}; });
}

// As floats, small integers are denormal and negative ones are NaN. Arithmetic changes both.
TEST(LiftedTraps, IntegersAmongProductsKeepTheirBits) {
  compare(corpus::counts_or_products,
          [](Random& r) { return std::tuple{r.real(-1, 1), r.integer(0, 40)}; }, {.scale = 400});
}

TEST(LiftedTraps, AFlagAmongTheFloatsOfAVectorThatGrows) {
  compare(corpus::pinned_chain, [](Random& r) { return std::tuple{r.real(1, 9), r.real(1, 9)}; });
}

TEST(LiftedTraps, CopyOfNothingFromTheEnd) {
  compare(corpus::shifted_tail,
          [](Random& r) { return std::tuple{r.real(-1, 1), r.integer(290, 310)}; });
}

}  // namespace systole::testing
