#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// Replaces each triangular solve that is large enough with a call of the kernel.
ir::Region use_solve_kernels(const ir::Region& graph);

}  // namespace systole::detail::cpu
