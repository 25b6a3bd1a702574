#pragma once

#include <utility>
#include <vector>

#include "systole/tree.hpp"

namespace systole {

/// How many entries go before and after each axis: one number for all, or `{{1, 2}, {0, 3}}`.
class Padding {
 public:
  using Widths = std::vector<std::pair<std::int64_t, std::int64_t>>;

  Padding(std::int64_t everywhere = 0) : widths_{{everywhere, everywhere}} {}
  /// A single pair holds for all axes.
  Padding(std::initializer_list<Widths::value_type> widths) : widths_(widths) {}
  Padding(Widths widths) : widths_(std::move(widths)) {}

  /// For convolution and pooling: as much as gives extent / stride results, rounded up. An odd
  /// entry goes after.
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

/// Where new entries come from. For `a b c`, the two before it are `a a`, `c b`, `b a` and `b c`.
enum class PadMode : std::uint8_t { edge, reflect, symmetric, wrap };

/// `value` is a scalar.
Array pad(const Array& x, const Padding& padding, const Operand& value = 0);
Array pad(const Array& x, const Padding& padding, PadMode mode);

}  // namespace systole
