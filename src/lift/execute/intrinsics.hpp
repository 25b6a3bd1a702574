#pragma once

#include "lift/execute/values.hpp"

namespace systole::detail::lift {

/// The results of a function of libm, or of an LLVM intrinsic without its "llvm.", that only
/// computes. Nothing if there is none with this name and such arguments.
std::optional<SymbolicList> pure_builtin(Algebra& algebra, std::string_view name,
                                         const SymbolicList& arguments);

}  // namespace systole::detail::lift
