#pragma once

#include "lift/execute/terms.hpp"

namespace systole::detail::lift {

/// Makes a plain fill of each outermost loop that does no more to an arena, as a vector's
/// constructor does. See arenas.hpp.
TermList find_plain_fills(Terms& terms, const TermList& outputs);

}  // namespace systole::detail::lift
