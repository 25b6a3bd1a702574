#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// XLA's vectors run along the last axis, so arrays of many short rows get few or none. This
/// computes an elementwise formula of such arrays on one long row, if that repays storing its
/// inputs and its results. It leaves loops alone.
ir::Region flatten_rows(const ir::Region& graph);

}  // namespace systole::detail::cpu
