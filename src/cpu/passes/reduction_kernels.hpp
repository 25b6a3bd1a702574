#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// Gives sums of rows and running totals to kernels.
ir::Region use_reduction_kernels(const ir::Region& graph);

}  // namespace systole::detail::cpu
