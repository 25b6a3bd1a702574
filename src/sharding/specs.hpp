// From the names that users write to the numbers in a graph.
#pragma once

#include "ir/mesh.hpp"
#include "systole/sharding.hpp"

namespace systole::detail {

ir::Mesh internal(const Mesh& mesh);

/// Throws, in the name of `operation`, if one is unknown or comes twice.
ir::Dims resolve(std::string_view operation, const ir::Mesh& mesh, const MeshAxes& axes);

/// For each leaf of the tree that messages call `what`. The leaves are whole arrays, which must
/// divide, or else `are_blocks`. Axes of size 1 are left out.
ir::Splits resolve(std::string_view operation, const ir::Mesh& mesh, const Partition& partition,
                   std::string_view what, const Flat& tree, bool are_blocks = false);

}  // namespace systole::detail
