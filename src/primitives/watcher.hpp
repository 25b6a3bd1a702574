// The host's side of a `watch` or a `check`.
#pragma once

#include <functional>

#include "ir/attributes.hpp"

namespace systole::detail::ir {

struct Watcher {
  /// Gets the operands' values.
  std::function<void(const std::vector<Literal>&)> show;
  /// Told how many runs found no room in the log, at the place where they belong. A watcher without
  /// it misses none, because the program runs again with a longer log.
  std::function<void(std::int64_t)> missed = {};
  /// Of a `check`: what `show` throws for each code from 1.
  std::vector<std::string> failures = {};
};

/// The value of an i32 scalar.
std::int32_t code_in(const Literal& scalar);

/// The watcher of a `check`.
Watch thrower(const std::vector<std::string>& failures);

}  // namespace systole::detail::ir
