#pragma once

#include "array/trace.hpp"

namespace systole::detail {

/// Whether SYSTOLE_CHECK_NANS asks for the check in every program.
bool checks_all_nans();

/// What a report calls the parameters of a traced function.
std::vector<std::string> parameter_names(const Traced& traced, const Flat& arguments);

/// The graph, with a watch that throws in the name of `operation` if a result holds a NaN. Only
/// then is the graph run a second time, to find the source. `names` may be too short.
ir::Region with_nan_check(const ir::Graph& graph, std::string_view operation,
                          const std::vector<std::string>& names);

}  // namespace systole::detail
