#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// Gives running totals to kernels, and the reductions of large arrays over adjacent axes, unless
/// their terms need not be stored.
ir::Region use_reduction_kernels(const ir::Region& graph);

}  // namespace systole::detail::cpu
