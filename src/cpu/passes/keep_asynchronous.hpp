#pragma once

#include "ir/graph.hpp"

namespace systole::detail {

/// XLA's CPU plugin runs a program of under 1,000 operations on the caller's thread, and counts
/// none for a kernel. This last pass adds that many, which it cannot drop, so that a call returns
/// at once.
ir::Region with_work_shown(const ir::Graph& graph);

}  // namespace systole::detail
