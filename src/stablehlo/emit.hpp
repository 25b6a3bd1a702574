#pragma once

#include <string>

#include "ir/graph.hpp"

namespace systole::detail::stablehlo {

/// Result `result` is written over the buffer of parameter `parameter`.
struct Alias {
  std::size_t parameter, result;
};

/// The graph as a module whose entry point is @main. Operations are in MLIR's generic form, which
/// is the one that changes least between StableHLO versions. Equal graphs give equal text. A
/// graph that names a mesh needs a partitioning.
std::string emit(const ir::Graph& graph, const std::vector<Alias>& aliases = {},
                 const ir::Partitioning* partitioning = nullptr);

}  // namespace systole::detail::stablehlo
