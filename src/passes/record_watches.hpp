#pragma once

#include "ir/graph.hpp"
#include "primitives/watcher.hpp"

namespace systole::detail::passes {

/// The record of one `watch`: (how often it ran, times [rows], each operand [rows, ...]). A row's
/// time counts the effects that ran up to it, and is 0 if the row is unused. If the rows run out,
/// the first half of them stay, and the others hold the latest. A `check` has one row, for the code
/// of its first failure, and counts as having run once if it failed and otherwise never.
struct WatchLog {
  ir::Watch watcher;
  ir::Types types;
  std::int64_t most_runs = 1;
};

struct Recorded {
  /// It has no effects, and returns each of the logs after its own results.
  ir::Region graph;
  std::vector<WatchLog> logs;
};

/// Not every platform can call the host from a program, but all can return more results. Unless
/// `rows` gives each log's length, it has up to 10,000 rows and 64 MiB.
Recorded record_watches(const ir::Region& graph, const ir::Dims& rows = {});

/// For a recorded graph whose only effects were checks: each log shrinks to its code, an i32[1].
ir::Region keep_failure_codes(const ir::Region& graph, const std::vector<WatchLog>& logs);

}  // namespace systole::detail::passes
