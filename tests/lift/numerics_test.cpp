#include "lift/corpus/numerics.hpp"

#include <gtest/gtest.h>

#include "lift/compare.hpp"

namespace systole::testing {

LIFTED_STRUCT(corpus::Rounded, down, up, nearest, even, whole, fraction, wrapped, mantissa, integer,
              exponent);

TEST(LiftedNumerics, KeplerByNewton) {
  compare(corpus::kepler, [](Random& r) { return std::tuple{r.real(-3, 3), r.real(0, 0.95)}; });
}

TEST(LiftedNumerics, BlackScholes) {
  compare(corpus::black_scholes, [](Random& r) {
    return std::tuple{r.real(0.5, 2), r.real(0.5, 2), r.real(0.1, 0.6), r.real(-0.3, 3),
                      r.one_in(2)};
  });
}

TEST(LiftedNumerics, Trigonometry) {
  compare(corpus::great_circle, [](Random& r) {
    return std::tuple{r.real(-1.5, 1.5), r.real(-3, 3), r.real(-1.5, 1.5), r.real(-3, 3)};
  });
}

TEST(LiftedNumerics, RestOfCmath) {
  compare(corpus::activation, [](Random& r) {
    return std::tuple{r.integer(0, 10), r.or_edge(r.real(-1.5, 1.5), {0, 1, -1})};
  });
}

TEST(LiftedNumerics, SeriesOrContinuedFraction) {
  // The exponent is a difference of terms up to 16, so its rounding counts that many times.
  compare(corpus::incomplete_gamma,
          [](Random& r) { return std::tuple{r.real(0.5, 6), r.real(-0.5, 12)}; }, {.ulps = 64});
}

TEST(LiftedNumerics, RoundingIsExact) {
  compare(corpus::round_every_way,
          [](Random& r) {
            return std::tuple{r.or_edge(
                r.real(-9, 9), {0, 0.5, -0.5, 1.5, 2.5, -3, 0x1p52 + 1, 0.49999999999999994})};
          },
          {.ulps = 0});
}

TEST(LiftedNumerics, InfinitiesAndNaN) {
  compare(corpus::guarded_ratio, [](Random& r) {
    const auto any = [&] { return r.or_edge(r.real(-2, 2), {0, -0.0, HUGE_VAL, -HUGE_VAL, NAN}); };
    return std::tuple{any(), any()};
  });
}

TEST(LiftedNumerics, SinglePrecision) {
  compare(corpus::tone_map, [](Random& r) { return std::tuple{r.real(-0.1, 3), r.real(-2, 2)}; });
}

TEST(LiftedNumerics, SinglePrecisionArray) {
  compare(corpus::hue_to_rgb, [](Random& r) { return std::tuple{r.real(0, 5.99), r.real(0, 1)}; });
}

TEST(LiftedNumerics, LongDoubleIsComputedAsDouble) {
  compare(corpus::exponential_series, [](Random& r) { return std::tuple{r.real(-8, 8)}; },
          {.scale = 0});
}

TEST(LiftedNumerics, PairOfComplexRoots) {
  // Near a double root, the square root magnifies the rounding of the discriminant.
  compare(corpus::quadratic_roots,
          [](Random& r) { return std::tuple{r.real(0.5, 2), r.real(-3, 3), r.real(-2, 2)}; },
          {.ulps = 64});
}

TEST(LiftedNumerics, ComplexArguments) {
  compare(corpus::line_impedance, [](Random& r) {
    return std::tuple{std::complex{r.real(0.1, 4), r.real(-3, 3)},
                      std::complex{r.real(0, 0.5), r.real(-3, 3)}};
  });
}

}  // namespace systole::testing
