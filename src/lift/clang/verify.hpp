#pragma once

#include "lift/program/program.hpp"

namespace systole::detail::lift::tool {

/// Reports an internal error if the program breaks a promise that program.hpp makes.
void verify(const Program& program);

}  // namespace systole::detail::lift::tool
