#pragma once

#include <cstdint>

namespace systole {

/// The bytes that one run needs on its device, as the compiler counts them.
struct MemoryUse {
  std::int64_t arguments = 0, results = 0, temporary = 0, code = 0;
  /// Of the results, those that take over a donated argument's memory.
  std::int64_t reused = 0;

  std::int64_t total() const { return arguments + results + temporary + code - reused; }
};

}  // namespace systole
