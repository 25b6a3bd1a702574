// Functions that rearrange elements.
#pragma once

#include <vector>

#include "systole/array.hpp"
#include "systole/axes.hpp"

namespace systole {

/// One size may be -1, and is then inferred.
Array reshape(const Array& x, const Shape& shape);
/// All the elements, as a vector.
Array ravel(const Array& x);
Array permute_dims(const Array& x, const std::vector<int>& axes);
/// Reverses the order of the axes.
Array transpose(const Array& x);
Array swapaxes(const Array& x, int first, int second);
/// Swaps the last two axes.
Array matrix_transpose(const Array& x);
Array moveaxis(const Array& x, int source, int destination);
Array expand_dims(const Array& x, int axis);
/// Removes axes of size one: those that are named, or by default all of them.
Array squeeze(const Array& x, const Axes& axes = {});
Array broadcast_to(const Array& x, const Shape& shape);
std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays);
Shape broadcast_shapes(const std::vector<Shape>& shapes);
Array flip(const Array& x, const Axes& axes = {});
Array concat(const std::vector<Array>& arrays, int axis = 0);
Array stack(const std::vector<Array>& arrays, int axis = 0);
/// `sections` parts of equal size.
std::vector<Array> split(const Array& x, std::int64_t sections, int axis = 0);
/// Splits at these indices.
std::vector<Array> split_at(const Array& x, const std::vector<std::int64_t>& positions,
                            int axis = 0);
std::vector<Array> unstack(const Array& x, int axis = 0);

/// Repeats the whole array along each axis. The counts are aligned with the last axes.
Array tile(const Array& x, const Shape& counts);

// With no axis, the following work on the flattened array.

/// Shifts the entries to higher indices by `shift`, an integer scalar, and wraps around at the end.
Array roll(const Array& x, const Operand& shift, std::optional<int> axis = std::nullopt);
/// Repeats each entry `counts` times. That is one number, or a vector with a count for each entry.
/// It cannot be a traced array.
Array repeat(const Array& x, const Operand& counts, std::optional<int> axis = std::nullopt);

}  // namespace systole
