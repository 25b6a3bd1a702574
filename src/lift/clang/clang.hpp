// From source files to one LLVM module.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lift/clang/llvm.hpp"

namespace systole::detail::lift::tool {

struct SourceFile {
  std::string path;
  std::vector<std::string> flags;
};

struct CompiledSources {
  /// Not optimised, with full debug information, and with what it needs of src/lift/clang/library.
  std::unique_ptr<llvm::Module> module;
  /// A rule for Make or Ninja: `output` depends on every file that was read.
  std::string dependencies;
};

/// Clang's own errors go to stderr.
CompiledSources compile(llvm::LLVMContext& context, const std::vector<SourceFile>& sources,
                        const std::string& output);

}  // namespace systole::detail::lift::tool
