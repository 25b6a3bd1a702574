#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// XLA cannot fuse a `relu` into the batch norm's kernel before it, or its derivative into the
/// gradient's kernel, so each would be a pass over memory. This leaves both to the kernels.
ir::Region join_rectifiers(const ir::Graph& graph);

}  // namespace systole::detail::cpu
