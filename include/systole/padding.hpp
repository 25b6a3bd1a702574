#pragma once

#include <utility>
#include <vector>

#include "systole/tree.hpp"

namespace systole {

/// How many entries to add before and after each axis: one number for all, or a (before, after)
/// pair for each axis, as in `{{1, 2}, {0, 3}}`.
class Padding {
 public:
  using Widths = std::vector<std::pair<std::int64_t, std::int64_t>>;

  Padding(std::int64_t everywhere = 0) : widths_{{everywhere, everywhere}} {}
  /// A single pair applies to all axes.
  Padding(std::initializer_list<Widths::value_type> widths) : widths_(widths) {}
  Padding(Widths widths) : widths_(std::move(widths)) {}

  /// SAME padding, for convolution and pooling: the output's size is the input's divided by the
  /// stride, rounded up. If the total padding is odd, the extra entry goes at the end.
  static Padding same() {
    Padding padding;
    padding.is_same_ = true;
    return padding;
  }

  const Widths& widths() const { return widths_; }
  bool is_same() const { return is_same_; }

  SYSTOLE_FIELDS(widths_, is_same_)

 private:
  Widths widths_;
  bool is_same_ = false;
};

/// NumPy's modes. Padding `a b c` with two entries in front adds, in this order of modes, `a a`,
/// `c b`, `b a` or `b c`.
enum class PadMode : std::uint8_t { edge, reflect, symmetric, wrap };

/// `value` is a scalar.
Array pad(const Array& x, const Padding& padding, const Operand& value = 0);
Array pad(const Array& x, const Padding& padding, PadMode mode);

}  // namespace systole
