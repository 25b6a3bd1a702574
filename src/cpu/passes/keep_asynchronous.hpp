#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// Whether XLA may think it cheap, though it may take longer than waking another thread does.
bool may_block_caller(const ir::Graph& graph);

/// XLA runs a program that it thinks is cheap, under 1,000 operations, on the calling thread, and
/// it counts a custom call as free. This adds a dummy operation so that the call stays
/// asynchronous. It must be the last pass, since any other would drop that operation as dead.
ir::Region keep_asynchronous(const ir::Graph& graph);

}  // namespace systole::detail::cpu
