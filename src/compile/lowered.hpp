#pragma once

#include "compile/backend.hpp"
#include "compile/partitioning.hpp"

namespace systole::detail::compiler {

/// A graph that has been through a backend's passes. Every module that Systole makes of a user's
/// code comes from one of these.
class Lowered {
 public:
  Lowered(const ir::Region& graph, const Placements& inputs, const Backend& backend, Job job);

  const ir::Graph& graph() const { return *graph_; }
  const std::vector<passes::WatchLog>& logs() const { return logs_; }
  const std::optional<ir::Partitioning>& partitioning() const { return partitioning_; }

  /// Its StableHLO. Each result takes over the first donated input of its type that is still free.
  /// On a mesh it then lies as that input does, and a result with another split takes over none.
  std::string emit(const ir::Mask& donated = {});

  /// From now on, a result that has no split yet is copied to every device.
  void replicate_open_results();

  /// From now on, the results lie as those of another lowering of the same graph.
  void place_results_as(const ir::Partitioning& other);

  /// For the client that programs run on.
  Runnable compile(const ir::Mask& donated);

 private:
  const Backend& backend_;
  Dump dump_;
  ir::Region graph_;
  std::vector<passes::WatchLog> logs_;
  std::optional<ir::Partitioning> partitioning_;
};

/// StableHLO for any platform, without the graph's effects.
std::string portable_module(const ir::Region& graph, const Placements& inputs = {});

}  // namespace systole::detail::compiler
