#include "compile/replay.hpp"

#include <map>

namespace systole::detail::compiler {
namespace {

/// A log, copied to the host.
struct Entries {
  Entries(const passes::WatchLog& of, const pjrt::Buffers& buffers)
      : log(of), times(of.types[1].size()) {
    buffers[0]->copy_to_host(log.types[0], &runs);
    if (runs == 0) return;
    buffers[1]->copy_to_host(log.types[1], times.data());
    for (std::size_t i = 2; i < buffers.size(); ++i) {
      buffers[i]->copy_to_host(log.types[i],
                               columns.emplace_back(log.types[i].bytes(), '\0').data());
    }
  }

  void show(std::size_t row) {
    const std::int64_t missed = runs - std::ssize(times);
    if (shown++ == times.size() / 2 && missed > 0 && log.watcher->missed)
      log.watcher->missed(missed);
    std::vector<ir::Literal> values;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const ir::Type type = ir::unstacked(log.types[i + 2]);
      values.push_back({type, columns[i].substr(row * type.bytes(), type.bytes())});
    }
    log.watcher->show(values);
  }

  const passes::WatchLog& log;
  std::int64_t runs = 0;
  std::vector<std::int64_t> times;
  std::vector<std::string> columns;
  std::size_t shown = 0;
};

bool is_too_short(const passes::WatchLog& log, std::int64_t runs) {
  return !log.watcher->missed && runs > log.types[1].size();
}

}  // namespace

bool may_overflow(const std::vector<passes::WatchLog>& logs) {
  return std::ranges::any_of(logs,
                             [](const auto& log) { return is_too_short(log, log.most_runs); });
}

ir::Dims rows_wanted(const std::vector<passes::WatchLog>& logs, const pjrt::Buffers& buffers) {
  ir::Dims rows;
  bool overflowed = false;
  std::size_t first = 0;
  for (const passes::WatchLog& log : logs) {
    std::int64_t runs = 0;
    buffers[std::exchange(first, first + log.types.size())]->copy_to_host(log.types[0], &runs);
    const bool grows = is_too_short(log, runs);
    // With room to spare, so that a loop of a few more trips needs no other program.
    rows.push_back(grows ? std::max(runs, std::min(runs + runs / 2, log.most_runs))
                         : log.types[1].size());
    overflowed = overflowed || grows;
  }
  return overflowed ? rows : ir::Dims();
}

void replay(const std::vector<passes::WatchLog>& logs, pjrt::Buffers buffers) {
  std::vector<Entries> entries;
  std::map<std::int64_t, std::pair<std::size_t, std::size_t>> in_order;  // To the log and its row.
  for (const passes::WatchLog& log : logs) {
    const auto& times = entries.emplace_back(log, ir::take(buffers, log.types.size())).times;
    buffers = ir::drop(buffers, log.types.size());
    for (std::size_t row = 0; row < times.size(); ++row) {
      if (times[row] > 0) in_order[times[row]] = {entries.size() - 1, row};
    }
  }
  for (const auto& [time, place] : in_order) entries[place.first].show(place.second);
}

}  // namespace systole::detail::compiler
