#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// Gives a kernel those elementary functions of large arrays that XLA does not vectorise.
ir::Region use_elementary_kernels(const ir::Region& graph);

}  // namespace systole::detail::cpu
