#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// A processor divides integers one at a time. This divides those of up to 32 bits as f64, which is
/// exact and vectorises.
ir::Region vector_division(const ir::Region& graph);

}  // namespace systole::detail::cpu
