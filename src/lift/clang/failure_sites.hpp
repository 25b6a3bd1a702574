// What to tell the user about code that cannot return.
#pragma once

#include "lift/clang/llvm.hpp"

namespace systole::detail::lift::tool {

/// The functions with bodies that never return.
using Doomed = std::set<const llvm::Function*>;

/// The first call in the block that does not return, if there is one.
const llvm::CallBase* fatal_call(const llvm::BasicBlock& block, const Doomed& doomed);

struct FailureSite {
  /// Such as "throws std::domain_error", and a string literal that seems to explain it.
  std::string action, message;
  /// The throw, and then the calls that lead to it.
  std::vector<const llvm::DILocation*> chain;
};

/// The different ways in which a block that cannot reach a return may end.
std::vector<FailureSite> failure_sites(const llvm::BasicBlock& block, const Doomed& doomed);

std::string text_of(const std::vector<FailureSite>& sites);

/// Null if no place is known.
llvm::DILocation* place_of(const std::vector<FailureSite>& sites);

}  // namespace systole::detail::lift::tool
