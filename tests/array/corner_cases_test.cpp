// Inputs on which a function once differed from NumPy, SciPy or JAX.
#include <complex>
#include <numbers>

#include "support/arrays.hpp"

namespace systole::testing {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

TEST(CornerCases, NegativeConstantsStayNegativeUnderJit) {
  const Array x = array({10, 11, 12, 13});
  const Array indices = array({1, -1, -3});
  const auto [negative, taken, block, padded] = jit([&] {
    return std::array{indices < 0, x[indices], dynamic_slice(x, {-2}, {1}),
                      pad(x, {{2, 0}}, PadMode::wrap)};
  })();
  EXPECT_TRUE(is(negative, "bool[3]", {0, 1, 1}));
  EXPECT_TRUE(is(taken, "i32[3]", {11, 13, 11}));
  EXPECT_TRUE(is(block, "i32[1]", {12}));
  EXPECT_TRUE(is(padded, "i32[6]", {12, 13, 10, 11, 12, 13}));
}

TEST(CornerCases, ConstantIntegersCanBeDividedByZeroUnderJit) {
  const Array results = jit([] {
    const Array seven = array(7U);
    return stack({seven % 0, fmod(seven, 0), floor_divide(seven, 0)});
  })();
  EXPECT_TRUE(is(results, "u32[3]", {0, 0, 0}));
}

TEST(CornerCases, ConstantNaNsSurviveExtremesUnderJit) {
  const Array results = jit([] {
    const Array x = array(kNaN);
    return stack({maximum(x, 1), maximum(1, x), minimum(x, 1), clip(x, 0, 5), hypot(x, 0)});
  })();
  EXPECT_TRUE(is(results, "f64[5]", {kNaN, kNaN, kNaN, kNaN, kNaN}));
}

TEST(CornerCases, ZeroQuotientsAndRemaindersHavePythonsSigns) {
  const Array x = array({0.0, -0.0, 4.0, -4.0, -1.0});
  const Array y = array({-2.0, 2.0, -2.0, 2.0, -2.0});
  EXPECT_TRUE(is(signbit(x % y), "bool[5]", {1, 0, 1, 0, 1}));
  EXPECT_TRUE(is(signbit(floor_divide(x, y)), "bool[5]", {1, 1, 1, 1, 0}));
  EXPECT_TRUE(is(grad([&](const Array& a) { return sum(a % y); })(x), "f64[5]", {1, 1, 1, 1, 1}));
}

TEST(CornerCases, IntegerPowersWrapWhateverTheOtherExponentsAre) {
  for (const std::uint32_t most : {63U, 64U, 1000U}) {
    std::vector<std::uint32_t> exponents(2000), expected(2000, 1);
    for (std::uint32_t i = 0; i < 2000; ++i) {
      exponents[i] = i == 1999 ? most : i % 64;
      for (std::uint32_t k = 0; k < exponents[i]; ++k) expected[i] *= i;
    }
    const Array x = arange(2000, u32), y = array(exponents);
    const auto raised = [](const Array& a, const Array& b) { return pow(a, b); };
    EXPECT_EQ(raised(x, y).to_vector<std::uint32_t>(), expected);
    EXPECT_EQ(vmap(raised)(reshape(x, {2, -1}), reshape(y, {2, -1})).to_vector<std::uint32_t>(),
              expected);
  }
}

TEST(CornerCases, ZeroToAComplexPowerIsZero) {
  EXPECT_TRUE(is(abs(pow(array(0.0), std::complex(0.5, 2.0))), "f64[]", {0}));
}

TEST(CornerCases, BoolsAreSquaredAsIntegers) {
  EXPECT_TRUE(is(square(array({true, false})), "i32[2]", {1, 0}));
}

TEST(CornerCases, BoolsAreMultipliedAtRepeatedPlaces) {
  const Array x = ones({3}, boolean).at(array({0, 0, 1})).multiply(array({false, true, true}));
  EXPECT_TRUE(is(x, "bool[3]", {0, 1, 1}));
}

TEST(CornerCases, AFloatDecidesThePromotionWhereverItStands) {
  EXPECT_EQ(concat({ones({1}, u64), ones({1}, i8), ones({1}, f16)}).dtype(), f16);
  EXPECT_EQ(concat({ones({1}, u64), ones({1}, i8)}).dtype(), f64);
}

TEST(CornerCases, RollTakesTheWholeRangeOfU64) {
  // 2^64 - 1 is a multiple of 3.
  EXPECT_TRUE(is(roll(array({1, 2, 3}), array(UINT64_MAX)), "i32[3]", {1, 2, 3}));
}

TEST(CornerCases, HalvesAreRoundedOnce) {
  EXPECT_TRUE(is(floor_divide(full({}, 3, bf16), -0.0264892578125), "bf16[]", {-114}));
  const Array xs = astype(array({0, 3}), bf16);
  const Array ys = astype(array({-100, 200}), bf16);
  EXPECT_TRUE(is(interp(1.0078125, xs, ys), "bf16[]", {0.78125}));
}

TEST(CornerCases, LogarithmsKeepTheirDigitsWhereXlaChangesItsFormula) {
  EXPECT_TRUE(is(log1p(array(-0.41)), "f64[]", {std::log1p(-0.41)}, 2 * kEpsilon));
  EXPECT_TRUE(is(atanh(array(-0.41)), "f64[]", {std::atanh(-0.41)}, 2 * kEpsilon));
  const std::complex z(0.75, 0.1875);
  const double size = std::log(z).real();
  EXPECT_TRUE(is(real(log(array(z))), "f64[]", {size}, 2 * kEpsilon));
  EXPECT_TRUE(is(real(log1p(array(z - 1.0))), "f64[]", {size}, 2 * kEpsilon));
}

TEST(CornerCases, CubeRootsOfLargeNumbersAreExact) {
  EXPECT_TRUE(is(cbrt(array(0x1p900)), "f64[]", {0x1p300}));
  EXPECT_TRUE(is(cbrt(array({-27.0, 1e9, 0.0, kInfinity})), "f64[4]", {-3, 1000, 0, kInfinity}));
}

TEST(CornerCases, TheLeastNumberIsItsOwnArcsine) {
  EXPECT_TRUE(is(asin(array(0x1p-126F)), "f32[]", {0x1p-126}));
}

TEST(CornerCases, GammaFunctionsHaveTheirZerosAndPoles) {
  EXPECT_TRUE(is(lgamma(array({1.0F, 2.0F})), "f32[2]", {0, 0}));
  const Array origin = array({0.0, -0.0});
  EXPECT_TRUE(is(digamma(origin), "f64[2]", {-kInfinity, kInfinity}));
  EXPECT_TRUE(is(polygamma(1, origin), "f64[2]", {kInfinity, kInfinity}));
  EXPECT_TRUE(is(polygamma(2, origin), "f64[2]", {-kInfinity, kInfinity}));
}

TEST(CornerCases, PolygammaHoldsFarBelowZero) {
  // At a half, the poles give the sum of 1 / (k + 1/2)^2 from k = -21 on.
  double expected = std::numbers::pi * std::numbers::pi / 2;
  for (int k = 0; k < 21; ++k) expected += 1 / ((k + 0.5) * (k + 0.5));
  EXPECT_TRUE(is(polygamma(1, array(-20.5)), "f64[]", {expected}, 8 * kEpsilon));
}

TEST(CornerCases, CorrectedValuesKeepTheirDerivatives) {
  // The second derivative of lgamma at 1 is zeta(2), and the third of asin at 0 is 1.
  EXPECT_TRUE(is(grad(grad(lgamma))(array(1.0)), "f64[]", {std::numbers::pi * std::numbers::pi / 6},
                 8 * kEpsilon));
  EXPECT_TRUE(is(grad(grad(grad(asin)))(array(0.0)), "f64[]", {1}, 8 * kEpsilon));
}

TEST(CornerCases, OnlyAZeroFactorSilencesXlogy) {
  EXPECT_TRUE(is(xlogy(array({kInfinity, 0.0, 0.0, 0.0}), array({1.0, 0.0, -1.0, kNaN})), "f64[4]",
                 {kNaN, 0, 0, kNaN}));
}

}  // namespace
}  // namespace systole::testing
