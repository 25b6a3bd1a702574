#include "compile/lowered.hpp"

#include <deque>
#include <unordered_map>

#include "pjrt/result_splits.hpp"
#include "profile/span.hpp"
#include "stablehlo/emit.hpp"

namespace systole::detail::compiler {

Lowered::Lowered(const ir::Region& graph, const Placements& inputs, const Backend& backend, Job job)
    : backend_(backend) {
  const profile::Span span(profile::Category::compile, "passes");
  if (mesh_in(*graph) != nullptr || std::ranges::any_of(inputs, std::identity()))
    job.mesh_inputs = inputs;
  Progress progress{job, backend.passes()};
  graph_ = run_passes(graph, progress, dump_);
  logs_ = std::move(progress.logs);
  partitioning_ =
      progress.partitioning ? progress.partitioning : plan_partitioning(*graph_, inputs, job.names);
}

std::string Lowered::emit(const ir::Mask& donated) {
  const profile::Span span(profile::Category::compile, "emit");
  const ir::Graph& graph = *graph_;
  std::unordered_map<std::string, std::deque<std::size_t>> available;
  for (std::size_t i = 0; i < donated.size(); ++i) {
    if (donated[i]) available[to_string(graph.types[graph.parameters[i]])].push_back(i);
  }
  ir::Partitioning* splits = partitioning_ ? &*partitioning_ : nullptr;
  std::vector<stablehlo::Alias> aliases;
  for (std::size_t i = 0; i < graph.results.size(); ++i) {
    auto& inputs = available[to_string(graph.types[graph.results[i]])];
    const auto input = std::ranges::find_if(inputs, [&](std::size_t candidate) {
      return splits == nullptr || !splits->results[i] ||
             splits->results[i] == splits->parameters[candidate];
    });
    if (input == inputs.end()) continue;
    aliases.push_back({*input, i});
    if (splits != nullptr) splits->results[i] = splits->parameters[*input];
    inputs.erase(input);
  }
  std::string module = std::string(backend_.preamble) + stablehlo::emit(graph, aliases, splits);
  dump_.write_kernels(graph);
  dump_.write_module(module);
  return module;
}

void Lowered::replicate_open_results() {
  for (std::size_t i = 0; partitioning_ && i < graph_->results.size(); ++i) {
    auto& split = partitioning_->results[i];
    if (!split) split.emplace(graph_->types[graph_->results[i]].rank());
  }
}

void Lowered::place_results_as(const ir::Partitioning& other) {
  if (partitioning_) partitioning_->results = other.results;
}

Runnable Lowered::compile(const ir::Mask& donated) {
  const auto compiled = [&] {
    return backend_.compile(client(), emit(donated), graph_.get(),
                            partitioning_ ? partitioning_->mesh.size() : 0);
  };
  auto executable = compiled();
  if (!partitioning_) return {executable};

  // The partitioner places the results that have no split. If no split describes its choice for
  // one, the program is compiled again, with a copy of that result on every device.
  const ir::Types results = graph_->result_types();
  auto& splits = partitioning_->results;
  const auto has_open = [&] { return std::ranges::count(splits, std::optional<ir::Split>()) > 0; };
  if (has_open()) {
    const auto chosen =
        pjrt::result_splits(executable->code().optimised(), partitioning_->mesh, results);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!splits[i]) splits[i] = chosen[i];
    }
  }
  if (has_open()) {
    replicate_open_results();
    executable = compiled();
  }
  return {executable, partitioning_, graph_->parameter_types(), results};
}

std::string portable_module(const ir::Region& graph, const Placements& inputs) {
  return Lowered(graph, inputs, kPortable, {.reliance = Reliance::nothing, .is_stored = true})
      .emit();
}

}  // namespace systole::detail::compiler
