#pragma once

#include "ir/graph.hpp"

namespace systole::detail::passes {

/// The graph, with a watch that throws in the name of `operation` if a result holds a NaN. Only
/// then is the graph run a second time, to find the source. `names` are the parameters', and may be
/// too few.
ir::Region check_nans(const ir::Graph& graph, std::string_view operation,
                      const std::vector<std::string>& names);

}  // namespace systole::detail::passes
