#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// Gives a large transposition, or a concatenation of slices, to a kernel if both its operands and
/// its result must be in memory. XLA would fuse it with nothing then.
ir::Region use_movement_kernels(const ir::Region& graph);

}  // namespace systole::detail::cpu
