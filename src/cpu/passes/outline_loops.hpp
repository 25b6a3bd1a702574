#pragma once

#include "ir/graph.hpp"

namespace systole::detail::passes {

/// XLA's CPU runtime launches each fused operation by itself, and may hand it to another thread. In
/// a loop over small arrays that costs far more than the work. This has each such loop compiled
/// into one function, as XLA itself does only for loops over a few scalars. A scatter of several
/// windows can be in it only if XLA `expands_scatters` into loops.
ir::Region outline_loops(const ir::Region& graph, bool expands_scatters);

bool has_loop(const ir::Graph& graph);

/// Whether XLA would give each of its operations to a single thread.
bool works_on_small_arrays(const ir::Graph& graph);

/// Whether a loop of this graph could be outlined, if it ran for so many members at once.
bool suits_outlining(const ir::Graph& graph, std::int64_t members);

}  // namespace systole::detail::passes
