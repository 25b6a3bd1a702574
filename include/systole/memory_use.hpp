#pragma once

#include <cstdint>

namespace systole {

/// The bytes that one run needs on its device, as the compiler counts them.
struct MemoryUse {
  std::int64_t arguments = 0, results = 0, temporary = 0, code = 0;
  /// The part of `results` that reuses the memory of donated arguments.
  std::int64_t reused = 0;

  std::int64_t total() const { return arguments + results + temporary + code - reused; }
};

}  // namespace systole
