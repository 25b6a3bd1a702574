// Between the names in the source and LLVM's.
#pragma once

#include <string>
#include <vector>

#include "lift/clang/llvm.hpp"

namespace systole::detail::lift::tool {

/// Such as "std::array", or "std::array<int, 3UL>". Inline and unnamed namespaces are left out.
std::string qualified_name(const llvm::DIScope& scope, bool with_template_arguments = false);

/// Qualified, without its parameters and template arguments.
std::string plain_name(const llvm::Function& function);

std::string symbol_of(const llvm::GlobalValue& value);

/// For a function, with its parameters.
std::string demangled(const llvm::GlobalValue& value);

std::string path_of(const llvm::DIFile* file);

/// "file:line: signature", to begin an error with.
std::string heading(const llvm::Function& function);

/// The overloads that a qualified name, a signature or a symbol stands for. Throws unless there is
/// one that another source file could take the address of.
std::vector<llvm::Function*> find_functions(llvm::Module& module, const std::string& name);

}  // namespace systole::detail::lift::tool
