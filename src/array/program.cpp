#include "array/program.hpp"

#include <deque>
#include <map>
#include <unordered_map>

#include "array/nan_check.hpp"
#include "passes/guard_cotangents.hpp"
#include "passes/isolate_checkpoints.hpp"
#include "passes/outline_loops.hpp"
#include "stablehlo/emit.hpp"

namespace systole::detail {
namespace {

bool on_cpu() { return pjrt::client().platform() == pjrt::Platform::cpu; }

passes::Recorded run_passes(const ir::Region& graph, const std::vector<std::string>& names) {
  ir::Region ready = passes::guard_cotangents(graph);
  if (on_cpu()) ready = passes::isolate_checkpoints(ready);
  if (checks_all_nans()) ready = with_nan_check(*ready, "SYSTOLE_CHECK_NANS", names);
  return passes::record_watches(ready);
}

struct Tuned {
  ir::Region graph;
  pjrt::Tuning tuning;
};

Tuned tuned(const ir::Region& graph) {
  if (!on_cpu()) return {graph, {}};
  // Lifted code is a mass of scalar operations, all of which XLA may fuse.
  const bool is_lifted = ir::contains(
      *graph, [](const ir::Operation& operation) { return operation.source.function == "lifted"; });
  const ir::Region outlined = passes::outline_loops(graph, is_lifted);
  return {outlined,
          {.wide_vectors = ir::contains(*outlined, ir::Op::outline), .older_generator = is_lifted}};
}

/// Each result takes over the first donated input of its type that is still free.
std::string emit_with_aliases(const ir::Graph& graph, const ir::Mask& donated) {
  std::unordered_map<std::string, std::deque<std::size_t>> available;
  for (std::size_t i = 0; i < donated.size(); ++i) {
    if (donated[i]) available[to_string(graph.types[graph.parameters[i]])].push_back(i);
  }
  std::vector<stablehlo::Alias> aliases;
  for (std::size_t i = 0; i < graph.results.size(); ++i) {
    auto& inputs = available[to_string(graph.types[graph.results[i]])];
    if (inputs.empty()) continue;
    aliases.push_back({inputs.front(), i});
    inputs.pop_front();
  }
  return stablehlo::emit(graph, aliases);
}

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
    Arrays values;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const ir::Type type = ir::unstacked(log.types[i + 2]);
      values.push_back(from_bytes(type, columns[i].data() + row * type.bytes()));
    }
    log.watcher->show(values);
  }

  const passes::WatchLog& log;
  std::int64_t runs = 0;
  std::vector<std::int64_t> times;
  std::vector<std::string> columns;
  std::size_t shown = 0;
};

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

}  // namespace

Program::Program(const ir::Region& graph, const ir::Mask& donated,
                 const std::vector<std::string>& names)
    : results_(graph->result_types()) {
  passes::Recorded ready = run_passes(graph, names);
  logs_ = std::move(ready.logs);
  const auto compile = [&](const Tuned& how) {
    return pjrt::compile(emit_with_aliases(*how.graph, donated), how.graph->results.size(),
                         how.tuning);
  };
  const Tuned best = tuned(ready.graph);
  try {
    executable_ = compile(best);
  } catch (const Error&) {
    // Another version of the CPU plugin may not know the tuning.
    if (!best.tuning.wide_vectors && !best.tuning.older_generator) throw;
    executable_ = compile({ready.graph, {}});
  }
}

std::string Program::text(const ir::Region& graph, const ir::Mask& donated) {
  return emit_with_aliases(*tuned(run_passes(graph, {}).graph).graph, donated);
}

std::string Program::portable_text(const ir::Region& graph) {
  return stablehlo::emit(*passes::guard_cotangents(ir::without_effects(*graph)));
}

Arrays Program::finish(const pjrt::Buffers& outputs) const {
  if (!logs_.empty()) replay(logs_, ir::drop(outputs, results_.size()));
  return ir::map(ir::sequence(0, results_.size()),
                 [&](std::int64_t i) { return from_buffer(results_[i], outputs[i]); });
}

}  // namespace systole::detail
