// Loops whose integers depend on no argument: those that set the pointers to a matrix's rows, list
// a mesh's edges or analyse a sparse pattern. They are run on the host, so that the code after them
// has constants for its sizes and indices.
#pragma once

#include "lift/execute/known_vectors.hpp"

namespace systole::detail::lift {

/// Runs the loop, and those in it, as far as they depend on nothing else. Returns each slot's
/// result, or a null term. Returns nothing if that would take too long. Unless it `must`, it runs
/// only a loop that works on short arrays of known integers.
std::optional<SymbolicList> run_on_host(Algebra& algebra, KnownVectors& known, const TermLoop& loop,
                                        bool must);

}  // namespace systole::detail::lift
