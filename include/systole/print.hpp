// Arrays as text, as NumPy's `str(array)` gives it.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

#include "systole/array.hpp"

namespace systole {

/// NumPy's print options, with its defaults. A scalar ignores them, and shows all its digits.
struct PrintOptions {
  /// The most digits after the point. Fewer are shown if they identify the number.
  int precision = 8;
  /// An array with more elements than this shows only `edge_items` entries at each end of each
  /// axis.
  std::int64_t threshold = 1000;
  int edge_items = 3;
  int line_width = 75;
  /// Whether to print very small numbers as zero, instead of switching to scientific notation.
  bool suppress = false;
};

/// Waits for the array, and copies to the host only the elements that are shown. A traced array has
/// no value, so it is described instead, as in `<f32[2,3] traced by jit>`.
std::string to_string(const Array& x, const PrintOptions& options = {});

std::ostream& operator<<(std::ostream& out, const Array& x);

}  // namespace systole
