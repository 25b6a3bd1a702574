#include <numbers>
#include <random>

#include "support/arrays.hpp"

namespace systole::testing {
namespace {

constexpr std::int64_t kRow = 16;

class VectorSines : public ::testing::Test {
  void SetUp() override {
    if (devices()[0].platform != "cpu") GTEST_SKIP() << "the pass is for the CPU";
  }
};

/// By a loop over rows, in which the polynomials are used.
std::pair<Array, Array> sines_and_cosines(const std::vector<double>& angles) {
  const auto step = [](std::tuple<> none, const Array& row) {
    return std::pair(none, std::pair(sin(row), cos(row)));
  };
  const auto all = jit([&](const Array& rows) { return scan(step, std::tuple(), rows).second; });
  const Array rows = reshape(array(angles), {-1, kRow});
  EXPECT_NE(all.stablehlo(rows).find("round_nearest_even"), std::string::npos);
  return all(rows);
}

void expect_within_an_ulp(const std::vector<double>& angles) {
  const auto [sines, cosines] = sines_and_cosines(angles);
  const std::array got{sines.to_vector<double>(), cosines.to_vector<double>()};
  for (std::size_t i = 0; i < angles.size(); ++i) {
    const long double angle = angles[i];
    const std::array exact{std::sin(angle), std::cos(angle)};
    for (const int k : {0, 1}) {
      const double ulp = std::ldexp(1, std::ilogb(exact[k]) - 52);
      ASSERT_LE(std::abs(got[k][i] - exact[k]), ulp)
          << (k == 0 ? "sin " : "cos ") << std::hexfloat << angles[i];
    }
  }
}

TEST_F(VectorSines, AreWithinAnUlpAtEveryScale) {
  std::mt19937_64 random(0);
  std::vector<double> angles;
  for (int exponent = -30; exponent < 60; ++exponent) {
    for (int i = 0; i < 64 * kRow; ++i)
      angles.push_back(std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(random), exponent));
  }
  expect_within_an_ulp(angles);
}

TEST_F(VectorSines, AreWithinAnUlpBesideEveryZero) {
  std::vector<double> angles;
  for (int turns = 1; turns <= 41'000 * kRow; ++turns)
    angles.push_back(static_cast<double>(turns * std::numbers::pi_v<long double> / 2));
  expect_within_an_ulp(angles);
}

TEST_F(VectorSines, KeepTheSignOfZeroAndGiveNaNWhereThereIsNoAnswer) {
  std::vector<double> angles(2 * kRow, -0.0);
  angles[1] = kNaN;
  angles[kRow] = kInfinity;
  const auto [sines, cosines] = sines_and_cosines(angles);
  const std::vector<double> sine = sines.to_vector<double>();
  const std::vector<double> cosine = cosines.to_vector<double>();
  EXPECT_TRUE(sine[0] == 0 && std::signbit(sine[0]) && cosine[0] == 1);
  for (const std::int64_t i : {std::int64_t{1}, kRow})
    EXPECT_TRUE(std::isnan(sine[i]) && std::isnan(cosine[i]));
}

}  // namespace
}  // namespace systole::testing
