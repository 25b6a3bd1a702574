// Derivatives through the bits of floats. Between two powers of two the bits grow in proportion to
// the float, so sums, short shifts and masks of them have slopes: those of the fast inverse square
// root's first guess, of a sign that is masked off, or of an exponent that is added.
#pragma once

#include <unordered_map>

#include "lift/execute/terms.hpp"

namespace systole::detail::lift {

class BitSlopes {
 public:
  /// `values` has each term that is asked about, and its operands.
  explicit BitSlopes(const std::unordered_map<Term, ir::Value>& values) : values_(values) {}

  /// `value`, which is the float that has these bits, with its derivatives. It is null if they are
  /// unknown.
  ir::Value of_pattern(Term bits, ir::Value value);
  /// The same for the float that has the integer's value. What is unknown counts as constant.
  ir::Value of_number(Term integer, ir::Value value);

 private:
  struct Slope {
    /// An f64 that changes by 1 when the integer changes by 2^52. It is null for a constant.
    ir::Value carrier = {};
    /// Of all the fields into which code cuts the integer, the one with this bit has the slope. The
    /// others are step functions.
    int pivot = 0;
    /// Whether the integer is a rounded float. Only as a float's low bits are its steps too fine to
    /// count.
    bool is_rounded = false;
    bool is_unknown = false;
  };
  Slope of(Term term);
  Slope find(Term term);
  Slope of_binary(Term term);

  const std::unordered_map<Term, ir::Value>& values_;
  std::unordered_map<Term, Slope> known_;
};

}  // namespace systole::detail::lift
