// The host's side of an effect.
#pragma once

#include <functional>

#include "array/cell.hpp"
#include "passes/record_watches.hpp"

namespace systole::detail {

struct ir::Watcher {
  std::function<void(const Arrays&)> show;
  /// Told how many runs found no room in the log, at the place where they belong. A watcher without
  /// it misses none: see `rows_wanted`.
  std::function<void(std::int64_t)> missed = {};
  /// Of a `check`: what `show` throws for each code from 1.
  std::vector<std::string> failures = {};
};

/// The watcher of a `check`.
ir::Watch thrower(const std::vector<std::string>& failures);

/// Whether a run may find a log too short for a watcher that must miss nothing.
bool may_overflow(const std::vector<passes::WatchLog>& logs);

/// If a run did, the rows that each log needs to hold that run. Otherwise it is empty.
ir::Dims rows_wanted(const std::vector<passes::WatchLog>& logs, const pjrt::Buffers& buffers);

/// Waits for the logs' buffers, and calls the watchers in the order in which the effects ran.
void replay(const std::vector<passes::WatchLog>& logs, pjrt::Buffers buffers);

}  // namespace systole::detail
