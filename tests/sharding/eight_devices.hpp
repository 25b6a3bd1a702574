#pragma once

#include "support/arrays.hpp"

namespace systole::testing {

/// CTest sets SYSTOLE_CPU_DEVICES for the suites whose names begin with "Shard".
class EightDevices : public ::testing::Test {
 protected:
  void SetUp() override {
    if (devices().size() < 8) GTEST_SKIP() << "needs eight devices";
  }

  const Mesh line_{{"data", 8}};
  const Mesh grid_{{"data", 4}, {"model", 2}};
};

inline PartitionSpec spec_of(const Array& x) {
  const auto sharding = sharding_of(x);
  if (!sharding) throw Error("the array is on one device");
  return sharding->spec;
}

}  // namespace systole::testing
