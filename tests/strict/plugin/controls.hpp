// A PJRT plugin for tests. XLA's CPU plugin does its arithmetic, but it forgives nothing that an
// accelerator's plugin would not. This header is what a test can ask of it besides PJRT. Reading
// order for the rest: api.cpp, ledger.hpp, stream.hpp, buffers.hpp, executables.cpp.
//
// For whole programs, STRICT_MEMORY_LIMIT gives the device's memory in bytes, and STRICT_FAIL_RUN=n
// makes the nth run fail. A process that ends with a leaked error or event, or with a misuse that
// no test has taken, exits with kExitStatus.
#pragma once

#include <cstdint>

namespace strict {

constexpr int kExitStatus = 97;

/// How many bytes longer each argument struct is than in the header that Systole is built with.
constexpr std::size_t kGrowth = 24;

/// What the plugin has handed out and not got back.
struct Live {
  std::int64_t errors = 0, events = 0, buffers = 0, executables = 0, others = 0, bytes = 0;
  bool operator==(const Live&) const = default;
};

/// The library exports one of these as `strict_controls`.
struct Controls {
  Live (*live)();
  /// The number of calls since the last time that a real plugin might have answered with a crash.
  std::int64_t (*take_misuses)();
  /// Returns the old limit.
  std::int64_t (*limit_memory)(std::int64_t bytes);
  /// The nth run or upload from now is accepted, and then fails on its event.
  void (*fail_run)(std::int64_t n);
  void (*fail_upload)(std::int64_t n);
  /// While the device is paused, no work ends.
  void (*pause)(bool paused);
  /// Waits until all work has ended and its callbacks have returned.
  void (*drain)();
};

}  // namespace strict
