// XLA's CPU compiler computes in f32 wherever it finds bf16. It converts around every step, even
// one that only moves elements, and so copies a whole array to update one row.
#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// Does all arithmetic on bf16 in f32, and rounds each result that needs it. It does the same for
/// f16 where only f32 has a kernel.
ir::Region avoid_half_floats(const ir::Region& graph);

/// Whether a graph has bf16 arrays, and only moves and converts them. XLA may then leave them so.
bool only_moves_bf16(const ir::Graph& graph);

}  // namespace systole::detail::cpu
