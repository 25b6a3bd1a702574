#pragma once

#include "models/jinja/lexer.hpp"

namespace systole::models::jinja {

/// The variables of the whole template, of a loop's turn, or of a macro's call.
struct Scope {
  Scope* outer = nullptr;
  Entries variables = {};
  /// Of the outermost one: the turns of loops and the calls so far.
  std::int64_t steps = 0;

  Value look_up(const Text& name) const;
  Scope& outermost();
  /// Throws if there have been too many.
  void count_step();
};

using Expression = std::function<Value(Scope&)>;

/// Without `conditional`, it ends before an `if`, as the list of a `for` does.
Expression parse_expression(Lexemes& lexemes, bool conditional = true);

}  // namespace systole::models::jinja
