#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// Gives `argsort` and `argtop` to kernels.
ir::Region use_sort_kernels(const ir::Region& graph);

}  // namespace systole::detail::cpu
