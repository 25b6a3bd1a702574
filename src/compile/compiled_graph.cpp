#include "compile/compiled_graph.hpp"

#include <mutex>

#include "compile/lowered.hpp"
#include "compile/replay.hpp"

namespace systole::detail::compiler {
namespace {

/// An input that is not on the mesh yet must not hold a result to the place where it is put.
ir::Mask aliased(ir::Mask donated, const Lowered& lowered, const Placements& inputs) {
  for (std::size_t i = 0; lowered.partitioning() && i < donated.size(); ++i)
    donated[i] = donated[i] && inputs[i] != nullptr;
  return donated;
}

}  // namespace

/// What it takes to compile a program again with longer logs, and the latest such program.
struct CompiledGraph::Regrowth {
  ir::Region graph;
  Job job;
  std::mutex mutex;
  std::shared_ptr<const CompiledGraph> longer;
};

CompiledGraph::CompiledGraph(const ir::Region& graph, const Placements& inputs,
                             const ir::Mask& donated, const Job& job)
    : results_(graph->result_types()), donated_(donated) {
  Lowered lowered(graph, inputs, process_backend(), job);
  logs_ = lowered.logs();
  if (may_overflow(logs_)) {
    regrowth_ = std::make_shared<Regrowth>(graph, job);
    donated_.clear();  // A second run needs the inputs.
  }
  runnable_ = lowered.compile(aliased(donated_, lowered, inputs));
}

std::string CompiledGraph::module(const ir::Region& graph, const Placements& inputs,
                                  const ir::Mask& donated, const Job& job) {
  Lowered lowered(graph, inputs, process_backend(), job);
  return lowered.emit(may_overflow(lowered.logs()) ? ir::Mask()
                                                   : aliased(donated, lowered, inputs));
}

// A program is a pure function, and its watchers have seen nothing yet, so it can run twice.
pjrt::Buffers CompiledGraph::run(const pjrt::Buffers& arguments) const {
  if (!regrowth_) return finish(runnable_.run(arguments));
  std::unique_lock lock(regrowth_->mutex);
  std::shared_ptr<const CompiledGraph> longer = regrowth_->longer;
  lock.unlock();
  for (Job job = regrowth_->job;;) {
    const CompiledGraph& program = longer ? *longer : *this;
    const pjrt::Buffers outputs = program.runnable_.run(arguments);
    job.log_rows = rows_wanted(program.logs_, ir::drop(outputs, results_.size()));
    if (job.log_rows.empty()) return program.finish(outputs);
    longer = std::make_shared<const CompiledGraph>(regrowth_->graph, placements_of(arguments),
                                                   ir::Mask(), job);
    const std::scoped_lock again(regrowth_->mutex);
    regrowth_->longer = longer;
  }
}

pjrt::Buffers CompiledGraph::finish(pjrt::Buffers outputs) const {
  if (!logs_.empty()) replay(logs_, ir::drop(outputs, results_.size()));
  outputs.resize(results_.size());
  return outputs;
}

}  // namespace systole::detail::compiler
