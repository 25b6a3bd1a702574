#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// A pool's kernels need their operands in memory. Where only the pool reads a formula's result,
/// and each element once, this gives it back to XLA, which fuses the two. The gradient of a sum
/// gets a kernel that takes only the cotangent.
ir::Region simplify_pools(const ir::Graph& graph);

}  // namespace systole::detail::cpu
