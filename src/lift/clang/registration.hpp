#pragma once

#include <string>
#include <vector>

#include "lift/program/program.hpp"

namespace systole::detail::lift::tool {

/// A C++ file that makes the programs known to `systole::lifted`. Unless `anchor` is empty, the
/// file defines that symbol, by which a linker can be made to take it from a static library.
std::string registration_source(const std::vector<Program>& programs, const std::string& anchor);

}  // namespace systole::detail::lift::tool
