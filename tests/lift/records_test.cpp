#include "lift/corpus/records.hpp"

#include <gtest/gtest.h>

#include "lift/compare.hpp"
#include "support/arrays.hpp"

namespace systole::testing::records {
namespace {

using namespace corpus;

auto one_real(Random& r) { return std::tuple{r.real(0.1, 1)}; }

/// For one call. A batch would take long, as each member has room for a vector of unknown length.
void expect_value_and_slope(double (*function)(double)) {
  constexpr double kAt = 0.37, kStep = 1e-6;
  const auto [value, slope] = jit(value_and_grad(lifted(function)))(array(kAt));
  const double difference = (function(kAt + kStep) - function(kAt - kStep)) / (2 * kStep);
  EXPECT_NEAR(value.item<double>(), function(kAt), 1e-14 * std::abs(function(kAt)));
  EXPECT_NEAR(slope.item<double>(), difference, 1e-7 * std::abs(difference));
}

TEST(LiftedRecords, AreCopiedWholeByResize) { expect_value_and_slope(grown_by_resize); }

TEST(LiftedRecords, AreKeptByACondition) { expect_value_and_slope(kept_records); }

TEST(LiftedRecords, AreAppendedAndErasedInALoop) { expect_value_and_slope(short_lived_sparks); }

TEST(LiftedRecords, MayHaveOnlySomeMembersInitialized) { compare(partly_initialized, one_real); }

TEST(LiftedRecords, MayHoldStrings) { compare(named_records, one_real, {.scale = 64}); }

TEST(LiftedLists, AreSplicedReversedAndSwapped) { compare(spliced_lists, one_real); }

TEST(KnownStructure, IsBuiltOnTheHost) {
  constexpr int kSide = 60;
  const Array heights = noise({3600}, 1);
  const double expected = lattice_energy(kSide, numbers(heights).data());
  const auto energy = [&](const Array& x) { return lifted(lattice_energy)(kSide, x); };
  EXPECT_NEAR(energy(heights).item<double>(), expected, 1e-13 * expected);
  EXPECT_EQ(to_stablehlo(energy, heights).find("stablehlo.while"), std::string::npos);
}

TEST(KnownStructure, GivesTheLengthsOfACopyOfManyObjects) {
  Crowd crowd;
  for (int i = 0; i < 40; ++i) crowd.walkers.push_back({{1.0 * i, 2}, {3, -1.0 * i}});
  const auto after = lifted(&Crowd::after);
  const Crowd later = after.from_arrays<0>(after(crowd, 0.5));
  ASSERT_EQ(later.walkers.size(), 40);
  EXPECT_EQ(later.walkers[37].place, (std::vector{38.5, -16.5}));
}

}  // namespace
}  // namespace systole::testing::records
