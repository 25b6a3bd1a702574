// Copying an array into memory that the caller owns. For the other direction, use `array(span)` or
// `array(span, shape)`.
#pragma once

#include <span>

#include "systole/array.hpp"

namespace systole {

namespace detail {
void copy_to(const Array& x, DType dtype, void* elements, std::size_t count);
}  // namespace detail

/// Waits for `x`, and copies it in row-major order. `out` must match its size and dtype.
template <Element T, std::size_t Extent>
  requires(!std::is_const_v<T>)
void copy_to(const Array& x, std::span<T, Extent> out) {
  detail::copy_to(x, dtype_of<T>, out.data(), out.size());
}

}  // namespace systole
