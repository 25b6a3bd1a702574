// What the build-time tool asks of a program, before any array is known.
#pragma once

#include <map>
#include <string>

#include "lift/program/program.hpp"

namespace systole::detail::lift {

/// Throws, with the cause, the remedy and the chain of calls, if some arguments would make the
/// function do what a device cannot.
void require_liftable(const Program& program);

/// The function as portable StableHLO. `lengths` has, by name, the number of elements behind each
/// parameter that is a pointer.
std::string to_stablehlo(const Program& program,
                         const std::map<std::string, std::int64_t>& lengths);

}  // namespace systole::detail::lift
