#pragma once

#include "ir/graph.hpp"

namespace systole::detail::passes {

/// The graph with each tuned kernel replaced by its definition.
/// One that has none is an error, unless it may stay.
ir::Region inline_kernels(const ir::Graph& graph, bool keeps_undefined = false);

}  // namespace systole::detail::passes
