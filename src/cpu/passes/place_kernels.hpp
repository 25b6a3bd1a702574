// XLA cannot partition a custom call. So on a mesh a kernel runs inside a `shard_map`, on each
// device's own blocks, which are cut as its operands probably are.
#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// Gives a layer its definition if its kernel would need whole what the mesh cuts.
ir::Region inline_uncut_kernels(const ir::Graph& graph, const ir::Mesh& mesh,
                                const ir::Splits& parameters);

/// Applies `use_kernels` to the region of each `shard_map`, and makes one for each other
/// instruction that has a kernel, or that XLA might partition wrongly.
ir::Region place_kernels(const ir::Graph& graph, const ir::Mesh& mesh, const ir::Splits& parameters,
                         FunctionRef<ir::Region(const ir::Region&)> use_kernels);

}  // namespace systole::detail::cpu
