#pragma once

#include "ir/graph.hpp"

namespace systole::detail::passes {

/// Puts the plain loops of each `reverse_loop` in its place, now that it will not be batched again.
ir::Region inline_reversals(const ir::Graph& graph);

}  // namespace systole::detail::passes
