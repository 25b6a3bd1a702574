#pragma once

#include <cstdlib>
#include <string>

namespace systole::testing {

/// The hardware that `make accelerators` is compiling for, or nothing.
inline std::string test_target() {
  const char* target = std::getenv("SYSTOLE_TEST_TARGET");
  return target == nullptr ? "" : target;
}

}  // namespace systole::testing
