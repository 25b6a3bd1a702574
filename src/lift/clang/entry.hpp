#pragma once

#include "lift/clang/signature.hpp"

namespace systole::detail::lift::tool {

/// Adds `void (ptr result, ptr parameter...)`, which calls `function` as x86-64 Linux does. It has
/// no debug information, so it shows in no chain of calls.
llvm::Function& add_entry(llvm::Function& function, const CallSignature& signature);

}  // namespace systole::detail::lift::tool
