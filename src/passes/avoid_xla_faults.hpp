// Passes that hide from XLA the patterns which it would rewrite wrongly. None changes what a graph
// means. cpu/plugin/workarounds.hpp has the compile options that do the same for other people's
// modules.
#pragma once

#include "ir/graph.hpp"

namespace systole::detail::passes {

/// LLVM and NVIDIA's assembler fuse a product with the sum that reads it, and so skip a rounding:
/// c * c - a * a is then negative where c equals a. This rounds each product first. It also keeps x
/// + 0, which turns -0 into 0.
ir::Region keep_roundings(const ir::Graph& graph, ir::Unknown zero);

/// XLA's algebraic simplifier treats floats as real numbers, and integers as if they never wrapped
/// (openxla/xla issue 42732, pull request 46628). This hides the operands that its rules look into.
/// On the CPU the simplifier is off instead.
ir::Region keep_grouping(const ir::Graph& graph, ir::Unknown zero);

/// XLA miscounts the trips of a loop whose counter has a step above 1 (openxla/xla pull request
/// 48454). This hides the test of every `while_loop` that may have such a counter.
ir::Region hide_trip_counts(const ir::Graph& graph, ir::Unknown zero);

/// XLA's code generator folds atan2(0, 0) to NaN, also inside complex functions (openxla/xla issue
/// 44705). This hides an operand of each.
ir::Region hide_angles(const ir::Graph& graph, ir::Unknown zero);

}  // namespace systole::detail::passes
