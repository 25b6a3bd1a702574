// LLVM's types as scalars.
#pragma once

#include "lift/clang/llvm.hpp"
#include "lift/program/program.hpp"

namespace systole::detail::lift::tool {

/// The first part of the type that has no `ScalarKind`, or null.
llvm::Type* unsupported_part(llvm::Type* type);

/// The registers that a value takes, and where each is in memory. A part with no `ScalarKind` is a
/// word.
std::vector<Layout::Scalar> scalars_of(llvm::Type* type, const llvm::DataLayout& sizes);

Layout layout_of(llvm::Type* type, const llvm::DataLayout& sizes);

}  // namespace systole::detail::lift::tool
