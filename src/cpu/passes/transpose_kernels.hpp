#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// Gives a kernel the large transpositions that XLA would fuse with nothing.
ir::Region use_transpose_kernels(const ir::Region& graph);

}  // namespace systole::detail::cpu
