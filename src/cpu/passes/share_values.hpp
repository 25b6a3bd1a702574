#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// For an outlined loop: stores each array that several results are made from. XLA's CPU compiler
/// makes a loop for each result, and would compute all the arithmetic behind it again in each.
ir::Region share_values(const ir::Graph& graph);

}  // namespace systole::detail::cpu
