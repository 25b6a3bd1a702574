#pragma once

#include "lift/clang/llvm.hpp"

namespace systole::detail::lift::tool {

/// Clang makes intrinsics of some functions that src/lift/clang/library defines. This makes them
/// calls.
void restore_library_calls(llvm::Module& module);

}  // namespace systole::detail::lift::tool
