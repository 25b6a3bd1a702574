#include "lift/random_programs.h"

#include <gtest/gtest.h>

#include "lift/compare.hpp"

namespace systole::testing {

LIFTED_STRUCT(Outcome, total, last, path, word, number);

class LiftedRandomProgram : public ::testing::TestWithParam<int> {};

TEST_P(LiftedRandomProgram, AgreesWithItsNativeSelf) {
  // The total sums up to some hundreds of terms, of either sign.
  compare(kRandomPrograms[GetParam() - kFirstSeed],
          [](Random& r) {
            return std::tuple{r.real(-1, 1), r.real(-1, 1), r.bits<std::uint32_t>(),
                              r.bits<std::int32_t>()};
          },
          {.scale = 4});
}

INSTANTIATE_TEST_SUITE_P(Seed, LiftedRandomProgram,
                         ::testing::Range(kFirstSeed, kFirstSeed + kProgramCount),
                         ::testing::PrintToStringParamName());

}  // namespace systole::testing
