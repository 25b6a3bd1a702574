#include "lift/corpus/failures.hpp"

#include <gtest/gtest.h>

#include "lift/compare.hpp"

namespace systole::testing {

LIFTED_STRUCT(corpus::Loan, payment, months);

TEST(LiftedFailures, ThrowWithAString) {
  // Two terms of up to 17 cancel.
  compare(corpus::gas_pressure,
          [](Random& r) { return std::tuple{r.real(0.2, 3), r.real(-0.2, 2)}; }, {.scale = 16});
}

TEST(LiftedFailures, ThrowFromAHelperInALoop) {
  // What is left is the difference of the debt and all the payments.
  compare(corpus::plan_loan,
          [](Random& r) { return std::tuple{r.real(0, 8), r.real(-0.01, 0.1), r.real(0.2, 1.5)}; },
          {.scale = 16});
}

TEST(LiftedFailures, AssertAndAbort) {
  compare(
      corpus::cholesky_corner,
      [](Random& r) { return std::tuple{r.real(-0.2, 2), r.real(-1, 1), r.real(0, 3)}; }, {},
      [](double a, double b, double c) { return a <= 0.1 || c - b * b / a < 0.1; });
}

TEST(LiftedFailures, ThrowInTheStandardLibrary) {
  compare(corpus::checked_lookup,
          [](Random& r) { return std::tuple{r.reals<5>(-0.5, 1), r.integer(-1, 5), r.one_in(3)}; });
}

TEST(LiftedFailures, ExceptionOfTheUsersOwn) {
  compare(corpus::parse_number, [](Random& r) {
    return std::tuple{r.several<4>([&] {
      return r.one_in(6) ? r.pick({' ', '-', 'x'}) : static_cast<char>(r.integer('0', '9'));
    })};
  });
}

TEST(LiftedFailures, IndexOutOfBoundsAndDivisionByZero) {
  compare(
      corpus::unchecked_mean,
      [](Random& r) {
        return std::tuple{r.reals<4>(-1, 1), r.one_in(5) ? r.bits<int>() : r.integer(0, 3),
                          r.integer(-5, 5)};
      },
      {},
      [](const auto& /*values*/, int index, int count) {
        return index < 0 || index > 3 || count == 0;
      });
}

}  // namespace systole::testing
