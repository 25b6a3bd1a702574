// C++ types, as debug information has them, to arrays.
#pragma once

#include "lift/clang/llvm.hpp"
#include "lift/program/program.hpp"

namespace systole::detail::lift::tool {

/// Without typedefs and qualifiers. Null stands for void.
const llvm::DIType* bare(const llvm::DIType* type);

/// Of an array, whether its elements are.
bool is_const(const llvm::DIType* type);

std::int64_t size_of(const llvm::DIType* type);

/// The arrays that hold a value of the type. Throws, with the cause and the remedy, if none can.
/// The types that get one field with an empty path are those of `detail::is_one_array`.
std::vector<Field> fields_of(const llvm::DIType* type);

}  // namespace systole::detail::lift::tool
