// Sums of products over chosen axes.
#pragma once

#include <concepts>
#include <string_view>
#include <vector>

#include "systole/array.hpp"
#include "systole/axes.hpp"

namespace systole {

/// NumPy's einsum, as in `einsum("bij,bjk->bik", x, y)`, including `...`, repeated letters and an
/// implicit output. It contracts two arrays at a time, always the pair that frees the most memory.
Array einsum(std::string_view subscripts, const std::vector<Array>& operands);

template <std::same_as<Array>... More>
Array einsum(std::string_view subscripts, const Array& first, const More&... more) {
  return systole::einsum(subscripts, std::vector<Array>{first, more...});
}

/// Contracts the last `count` axes of x with the first `count` of y, or the given pairs of axes.
Array tensordot(const Array& x, const Array& y, int count = 2);
Array tensordot(const Array& x, const Array& y, const Axes& x_axes, const Axes& y_axes);

/// Contracts the last axis of x with the second-to-last axis of y, or its only axis. If either is a
/// scalar, it multiplies elementwise.
Array dot(const Array& x, const Array& y);

/// sum(conj(x) * y, axis), where the other axes broadcast.
Array vecdot(const Array& x, const Array& y, int axis = -1);

}  // namespace systole
