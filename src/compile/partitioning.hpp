// Programs over a mesh: which one, where their inputs and results lie, and running them.
#pragma once

#include "ir/graph.hpp"
#include "pjrt/executable.hpp"

namespace systole::detail::compiler {

/// For each input of a program. One that is on a single device has null.
using Placements = std::vector<const ir::Placement*>;

/// They hold for as long as the buffers live.
Placements placements_of(const pjrt::Buffers& buffers);

/// The mesh that the graph's instructions name, or null. Throws if they name several.
const ir::Mesh* mesh_in(const ir::Graph& graph);

/// Throws unless they are the same. `what` is on the `other`.
void require_same_mesh(const ir::Mesh& mesh, const ir::Mesh& other, std::string_view what);

/// Nothing if neither the graph nor its inputs have a mesh. An input from one device goes straight
/// to where the graph first wants it, or else to every device. `names` are the inputs', if any.
std::optional<ir::Partitioning> plan_partitioning(const ir::Graph& graph, const Placements& inputs,
                                                  const std::vector<std::string>& names = {});

/// An executable, for one device or for a mesh.
struct Runnable {
  std::shared_ptr<const pjrt::Executable> executable;
  /// With a split for every result. Only then are the types needed.
  std::optional<ir::Partitioning> partitioning = std::nullopt;
  ir::Types parameters = {}, results = {};

  /// As `pjrt::Executable::run`, after moving any argument that is not where it must be.
  pjrt::Buffers run(const pjrt::Buffers& arguments,
                    const std::vector<std::int64_t>& kept = {}) const;
};

}  // namespace systole::detail::compiler
