// The step that substitution and elimination repeat, where a block is too small for a product.
#pragma once

#include "cpu/kernels/numbers.hpp"

namespace systole::detail::kernels {

/// row = (row - factors * others) / divisor
template <typename Number>
struct RowUpdate {
  Index count, width;
  Oriented<Number> factors;  // [1, count]
  InputOf<Number> others;    // [count, width]
  Number* row;               // [width]
  Number divisor = 1;
};

void update_row(const RowUpdate<float>& update);
void update_row(const RowUpdate<double>& update);
void update_row(const RowUpdate<std::complex<float>>& update);
void update_row(const RowUpdate<std::complex<double>>& update);

}  // namespace systole::detail::kernels
