// From prepared LLVM IR to a program. translate.cpp has the program's tables, and
// function_translator.hpp the code.
#pragma once

#include "lift/clang/prepare.hpp"
#include "lift/program/program.hpp"

namespace systole::detail::lift::tool {

/// Fills the tables of `program` with `entry` and all that it refers to.
void translate(llvm::Function& entry, const GlobalUses& globals, Program& program);

/// Gives each thing its index in the program, and adds it if it is new.
class Tables {
 public:
  Tables(const llvm::DataLayout& sizes, const GlobalUses& globals, Program& program);

  std::uint32_t function(llvm::Function& function);
  std::uint32_t layout(llvm::Type* type);
  std::uint32_t place(const llvm::DILocation* location);
  std::uint32_t text(const std::string& text);

  /// Of a scalar. There is none for a constant that takes instructions to compute.
  std::optional<Register> constant(llvm::Constant& value, ScalarKind kind);

  /// Translates the functions and the globals that have been given an index.
  void complete();

 private:
  std::uint32_t global(llvm::GlobalVariable& global);
  Global translate_global(llvm::GlobalVariable& source);

  const llvm::DataLayout& sizes_;
  const GlobalUses& uses_;
  Program& program_;
  std::vector<llvm::Function*> functions_;
  std::vector<llvm::GlobalVariable*> globals_;
  /// For functions, globals, types and locations.
  std::map<const void*, std::uint32_t> indices_;
  std::map<std::tuple<const llvm::DIFile*, unsigned, const llvm::DISubprogram*, std::uint32_t>,
           std::uint32_t>
      places_;
  std::map<const llvm::DIFile*, std::string> paths_;
  std::map<std::string, std::uint32_t> texts_;
};

}  // namespace systole::detail::lift::tool
