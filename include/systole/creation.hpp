#pragma once

#include <optional>
#include <vector>

#include "systole/array.hpp"

namespace systole {

Array zeros(const Shape& shape, DType dtype = f32);
Array ones(const Shape& shape, DType dtype = f32);

/// `value`, broadcast to the shape. Without a dtype, a C++ number gives bool, i32 or f32.
Array full(const Shape& shape, const Operand& value);
Array full(const Shape& shape, const Operand& value, DType dtype);

Array zeros_like(const Array& x);
Array ones_like(const Array& x);
Array full_like(const Array& x, const Operand& value);

/// The Array API leaves the elements of these unspecified. Here they are zeros.
inline Array empty(const Shape& shape, DType dtype = f32) { return zeros(shape, dtype); }
inline Array empty_like(const Array& x) { return zeros_like(x); }

/// start, start + step, ..., up to but not including stop. The arguments must be C++ numbers. The
/// default dtype is i32, or f32 if any of them is a float.
Array arange(const Operand& stop, std::optional<DType> dtype = std::nullopt);
Array arange(const Operand& start, const Operand& stop, const Operand& step = 1,
             std::optional<DType> dtype = std::nullopt);

/// `count` evenly spaced values along a new first axis, from `start` to exactly `stop`. If
/// `endpoint` is false, they end one step before `stop`. The default dtype is the float dtype of
/// `start` and `stop`.
Array linspace(const Operand& start, const Operand& stop, std::int64_t count,
               std::optional<DType> dtype = std::nullopt, bool endpoint = true);

// In the following, diagonal `k` lies k above the main one.

Array eye(std::int64_t size, DType dtype = f32);
Array eye(std::int64_t rows, std::int64_t columns, std::int64_t k = 0, DType dtype = f32);
/// The matrix with a vector on its diagonal, or the diagonal of a matrix.
Array diag(const Array& x, std::int64_t k = 0);
/// The lower and the upper triangle: `x` with zeros above, or below, diagonal `k`.
Array tril(const Array& x, std::int64_t k = 0);
Array triu(const Array& x, std::int64_t k = 0);

/// NumPy's `indexing`. With `xy`, the grid's first two axes are swapped, so x varies along each
/// row.
enum class GridIndexing : std::uint8_t { xy, ij };
/// For each vector, its coordinate at every point of the grid that they span.
std::vector<Array> meshgrid(const std::vector<Array>& vectors,
                            GridIndexing indexing = GridIndexing::xy);

}  // namespace systole
