#include "compile/compiled_graph.hpp"

#include <deque>
#include <unordered_map>

#include "array/donation.hpp"
#include "array/evaluate.hpp"
#include "array/fuse.hpp"
#include "cpu/kernels/spread.hpp"
#include "cpu/passes/isolate_checkpoints.hpp"
#include "cpu/passes/keep_asynchronous.hpp"
#include "cpu/passes/outline_loops.hpp"
#include "cpu/passes/product_kernels.hpp"
#include "cpu/passes/spread_steps.hpp"
#include "passes/avoid_xla_faults.hpp"
#include "passes/batch_steps.hpp"
#include "passes/check_nans.hpp"
#include "passes/fold_transposes.hpp"
#include "passes/guard_derivatives.hpp"
#include "passes/hoist_invariants.hpp"
#include "passes/inline_kernels.hpp"
#include "passes/inline_reversals.hpp"
#include "passes/join_pads.hpp"
#include "passes/merge_duplicates.hpp"
#include "pjrt/result_splits.hpp"
#include "profile/span.hpp"
#include "stablehlo/emit.hpp"

namespace systole::detail {
namespace {

/// An input that is not on the mesh yet must not hold a result to the place where it is put.
ir::Mask donated_on_mesh(ir::Mask donated, const Placements& inputs) {
  for (std::size_t i = 0; i < donated.size(); ++i) donated[i] = donated[i] && inputs[i] != nullptr;
  return donated;
}

/// The partitioner places the results that have no split. If no split describes its choice for one,
/// the program is compiled again, with a copy of that result on every device.
Runnable compile_for_mesh(const ir::Graph& graph, ir::Partitioning partitioning,
                          const ir::Mask& donated) {
  const ir::Types results = graph.result_types();
  const auto compile = [&] {
    return pjrt::compile(emit_with_aliases(graph, donated, &partitioning), {}, pjrt::client(),
                         partitioning.mesh.size());
  };
  auto executable = compile();
  if (std::ranges::count(partitioning.results, std::optional<ir::Split>()) > 0) {
    const auto chosen =
        pjrt::result_splits(executable->code().optimised(), partitioning.mesh, results);
    bool again = false;
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (partitioning.results[i]) continue;
      partitioning.results[i] = chosen[i].value_or(ir::Split(results[i].rank()));
      again = again || !chosen[i];
    }
    if (again) executable = compile();
  }
  return {executable, std::move(partitioning), graph.parameter_types(), results};
}

/// The passes that pay on every platform. With no loop and no product, XLA does as well alone.
ir::Region optimised(const ir::Region& graph) {
  const bool loops = passes::has_loop(*graph);
  if (!loops && !ir::contains(*graph, ir::Op::dot)) return graph;
  const auto tidied = [](const ir::Graph& each) {
    return passes::fold_transposes(*passes::merge_duplicates(each));
  };
  const ir::Region tidy = tidied(*passes::join_pads(graph));
  return loops ? tidied(*passes::batch_steps(*passes::hoist_invariants(*tidy))) : tidy;
}

Helpers helpers_for(bool tuned_kernels) {
  return tuned_kernels ? Helpers::kernels_and_parts : Helpers::none;
}

}  // namespace

passes::Recorded run_passes(const ir::Region& graph, pjrt::Platform platform,
                            const std::vector<std::string>* names, const ir::Dims& log_rows) {
  const profile::Span span(profile::Category::compile, "passes");
  ir::Region ready = passes::inline_reversals(graph);
  // The first NaN is the first in the order in which the user wrote the program.
  ready = passes::guard_derivatives(names && checks_all_nans() ? ready : optimised(ready));
  if (platform == pjrt::Platform::cpu) ready = passes::isolate_checkpoints(ready);
  if (names && checks_all_nans()) ready = with_nan_check(*ready, "SYSTOLE_CHECK_NANS", *names);
  passes::Recorded recorded = passes::record_watches(ready, log_rows);
  recorded.graph = passes::avoid_xla_faults(recorded.graph, platform == pjrt::Platform::cpu);
  return recorded;
}

std::string emit_with_aliases(const ir::Graph& graph, const ir::Mask& donated,
                              ir::Partitioning* partitioning) {
  const profile::Span span(profile::Category::compile, "emit");
  std::unordered_map<std::string, std::deque<std::size_t>> available;
  for (std::size_t i = 0; i < donated.size(); ++i) {
    if (donated[i]) available[to_string(graph.types[graph.parameters[i]])].push_back(i);
  }
  std::vector<stablehlo::Alias> aliases;
  for (std::size_t i = 0; i < graph.results.size(); ++i) {
    auto& inputs = available[to_string(graph.types[graph.results[i]])];
    const auto input = std::ranges::find_if(inputs, [&](std::size_t candidate) {
      return partitioning == nullptr || !partitioning->results[i] ||
             partitioning->results[i] == partitioning->parameters[candidate];
    });
    if (input == inputs.end()) continue;
    aliases.push_back({*input, i});
    if (partitioning != nullptr) partitioning->results[i] = partitioning->parameters[*input];
    inputs.erase(input);
  }
  return std::string(pjrt::kAvoidsFaults) + stablehlo::emit(graph, aliases, partitioning);
}

Module tuned_module(const ir::Region& ready, const ir::Mask& donated, pjrt::Platform platform,
                    Helpers helpers) {
  if (platform != pjrt::Platform::cpu) return {emit_with_aliases(*ready, donated)};
  std::vector<Module> parts;
  ir::Region whole = ready;
  if (helpers == Helpers::kernels_and_parts && passes::has_loop(*ready) && kernels_run()) {
    whole = spread_steps(ready, [&](const ir::Region& part) {
      return parts.emplace_back(tuned_module(part, {}, platform, Helpers::kernels));
    });
  }
  ir::Region tuned = helpers == Helpers::none ? whole : with_product_kernels(whole);
  tuned = ir::contains(*tuned, ir::Op::kernel) && kernels_run() ? passes::hoist_invariants(*tuned)
                                                                : whole;
  // Lifted code is a mass of scalar operations, all of which XLA may fuse.
  const bool is_lifted = ir::contains(
      *ready, [](const ir::Operation& operation) { return operation.source.function == "lifted"; });
  tuned = passes::outline_loops(tuned, is_lifted);
  const bool has_kernels =
      ir::contains(*tuned, ir::Op::fused) || ir::contains(*tuned, ir::Op::kernel);
  // Beside kernels the processor runs its widest vectors anyway, so they cost it no clock rate.
  return {emit_with_aliases(has_kernels ? *with_work_shown(*tuned) : *tuned, donated),
          {.wide_vectors = has_kernels || ir::contains(*tuned, ir::Op::outline),
           .older_generator = is_lifted},
          std::move(parts)};
}

std::shared_ptr<const pjrt::Executable> compile_tuned(const Module& best,
                                                      FunctionRef<std::string()> plain) {
  try {
    for (const Module& part : best.parts) kernels::compile_part(part.text, part.tuning);
    return pjrt::compile(best.text, best.tuning);
  } catch (const Error&) {
    if (!best.tuning.wide_vectors && !best.tuning.older_generator) throw;
    return pjrt::compile(plain());
  }
}

/// What it takes to compile a program again with longer logs, and the latest such program.
struct Program::Regrowth {
  ir::Region graph;
  std::vector<std::string> names;
  bool tuned_kernels;
  std::mutex mutex;
  std::shared_ptr<const Program> longer;
};

Program::Program(const ir::Region& graph, const Placements& inputs, const ir::Mask& donated,
                 const std::vector<std::string>& names, bool tuned_kernels,
                 const ir::Dims& log_rows)
    : results_(graph->result_types()), donated_(donated) {
  const pjrt::Platform platform = pjrt::client().platform();
  passes::Recorded ready = run_passes(graph, pjrt::client().compiler(), &names, log_rows);
  logs_ = std::move(ready.logs);
  if (may_overflow(logs_)) {
    regrowth_ = std::make_shared<Regrowth>(graph, names, tuned_kernels);
    donated_.clear();  // A second run needs the inputs.
  }
  donated_.resize(inputs.size());
  if (auto partitioning = plan_partitioning(*ready.graph, inputs, names)) {
    runnable_ = compile_for_mesh(*passes::inline_kernels(ready.graph), *std::move(partitioning),
                                 donated_on_mesh(donated_, inputs));
    return;
  }
  runnable_.executable =
      compile_tuned(tuned_module(ready.graph, donated_, platform, helpers_for(tuned_kernels)),
                    [&] { return emit_with_aliases(*ready.graph, donated_); });
}

std::string Program::text(const ir::Region& graph, const Placements& inputs,
                          const ir::Mask& donated, bool tuned_kernels) {
  const pjrt::Platform platform = pjrt::client().platform();
  const std::vector<std::string> names;
  const ir::Region ready = run_passes(graph, pjrt::client().compiler(), &names).graph;
  auto partitioning = plan_partitioning(*ready, inputs);
  if (!partitioning) return tuned_module(ready, donated, platform, helpers_for(tuned_kernels)).text;
  return emit_with_aliases(*passes::inline_kernels(ready), donated_on_mesh(donated, inputs),
                           &*partitioning);
}

std::string Program::portable_text(const ir::Region& graph, const Placements& inputs) {
  const ir::Region ready =
      passes::guard_derivatives(optimised(passes::inline_reversals(ir::without_effects(*graph))));
  const auto partitioning = plan_partitioning(*ready, inputs);
  return stablehlo::emit(*ready, {}, partitioning ? &*partitioning : nullptr);
}

Arrays Program::call(const Arrays& inputs) const {
  return regrowth_ ? run(buffers_of(inputs)) : finish(launch(runnable_, inputs, donated_));
}

// A program is a pure function, and its watchers have seen nothing yet, so it can run twice.
Arrays Program::run(const pjrt::Buffers& arguments) const {
  if (!regrowth_) return finish(runnable_.run(arguments));
  std::unique_lock lock(regrowth_->mutex);
  std::shared_ptr<const Program> longer = regrowth_->longer;
  lock.unlock();
  for (;;) {
    const Program& program = longer ? *longer : *this;
    const pjrt::Buffers outputs = program.runnable_.run(arguments);
    const ir::Dims rows = rows_wanted(program.logs_, ir::drop(outputs, results_.size()));
    if (rows.empty()) return program.finish(outputs);
    longer = std::make_shared<const Program>(regrowth_->graph, placements_of(arguments), ir::Mask(),
                                             regrowth_->names, regrowth_->tuned_kernels, rows);
    const std::scoped_lock again(regrowth_->mutex);
    regrowth_->longer = longer;
  }
}

Arrays Program::finish(const pjrt::Buffers& outputs) const {
  if (!logs_.empty()) replay(logs_, ir::drop(outputs, results_.size()));
  return ir::map(ir::sequence(0, results_.size()),
                 [&](std::int64_t i) { return from_buffer(results_[i], outputs[i]); });
}

}  // namespace systole::detail
