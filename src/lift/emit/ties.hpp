// The comparisons by which code singles out an exact value. shortcuts.hpp says what for.
#pragma once

#include "lift/execute/terms.hpp"

namespace systole::detail::lift {

struct TieTest {
  /// If it compares a magnitude with a limit next to 0, the operand that is the magnitude: it ties
  /// when that is 0. Any other ties when its operands are equal.
  std::optional<std::size_t> magnitude;
  /// Whether it ends a loop. A tie there is convergence, unless it comes in the first iteration.
  bool is_exit = false;
};
using TieTests = std::map<Term, TieTest>;

/// Those that the float outputs depend on, and whose operands vary with the `perturbed` inputs.
/// They are tests of floats for equality, also in disguise: `x < y` beside `x > y`, and `x * x >
/// 0`.
TieTests find_tie_tests(const TermList& outputs, const ir::Mask& perturbed);

/// Whether a term is a step function of its operand, as `floor` is.
bool is_rounding(Term term);

}  // namespace systole::detail::lift
