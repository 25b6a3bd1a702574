#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// XLA's CPU compiler drops barriers before it merges common subexpressions, which undoes every
/// checkpoint. This puts each recomputation in a branch that is always taken, but that the compiler
/// cannot see through.
ir::Region isolate_checkpoints(const ir::Region& graph);

}  // namespace systole::detail::cpu
