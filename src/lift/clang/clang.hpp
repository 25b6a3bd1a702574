// From source files to one LLVM module.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lift/clang/llvm.hpp"

namespace systole::detail::lift::tool {

struct Source {
  std::string path;
  std::vector<std::string> flags;
};

struct Compiled {
  /// Not optimised, with full debug information, and with what it needs of src/lift/clang/library.
  std::unique_ptr<llvm::Module> module;
  /// A rule for Make or Ninja: `output` depends on every file that was read.
  std::string dependencies;
};

/// Clang's own errors go to stderr.
Compiled compile(llvm::LLVMContext& context, const std::vector<Source>& sources,
                 const std::string& output);

}  // namespace systole::detail::lift::tool
