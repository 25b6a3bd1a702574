// Reading the logs that `record_watches` adds to a program's results.
#pragma once

#include "passes/record_watches.hpp"
#include "pjrt/buffer.hpp"

namespace systole::detail::compiler {

/// Whether a run may find a log too short for a watcher that must miss nothing.
bool may_overflow(const std::vector<passes::WatchLog>& logs);

/// If a run did, the rows that each log needs to hold that run. Otherwise it is empty.
ir::Dims rows_wanted(const std::vector<passes::WatchLog>& logs, const pjrt::Buffers& buffers);

/// Waits for the logs' buffers, and calls the watchers in the order in which the effects ran.
void replay(const std::vector<passes::WatchLog>& logs, pjrt::Buffers buffers);

}  // namespace systole::detail::compiler
