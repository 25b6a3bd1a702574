#pragma once

#include "ir/graph.hpp"

namespace systole::detail::passes {

/// The graph with each tuned kernel replaced by its definition.
ir::Region inline_kernels(const ir::Graph& graph);

}  // namespace systole::detail::passes
