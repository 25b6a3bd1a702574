// Sorting, searching and sets. Indices are i32, and NaN counts as the greatest number.
#pragma once

#include <vector>

#include "systole/tree.hpp"

namespace systole {

/// Stable: equal elements keep their order, also when descending.
Array sort(const Array& x, int axis = -1, bool descending = false);
Array argsort(const Array& x, int axis = -1, bool descending = false);

struct TopK {
  Array values, indices;
  SYSTOLE_FIELDS(values, indices)
};
/// The first `k` of a descending sort.
TopK top_k(const Array& x, std::int64_t k, int axis = -1);

enum class Side : std::uint8_t { left, right };
/// The index at which each value would be inserted into an ascending vector: before any equal
/// elements with `left`, and after them with `right`.
Array searchsorted(const Array& sorted, const Operand& values, Side side = Side::left);

/// Linear interpolation at `x` between the points (xs, ys), where the xs are in ascending order.
/// Outside their range it gives the nearest y.
Array interp(const Operand& x, const Array& xs, const Array& ys);

/// For each element of `x`, whether it is among `members`.
Array isin(const Array& x, const Array& members);

/// How often each of 0 to `length` - 1 occurs in a vector of integers.
Array bincount(const Array& x, std::int64_t length);

/// The indices of the first `size` nonzero elements, as one vector for each axis. If there are
/// fewer, the rest are filled with index 0.
std::vector<Array> nonzero(const Array& x, std::int64_t size);

// The shapes of the following depend on values, so they do not work on traced arrays.

std::vector<Array> nonzero(const Array& x);

/// The distinct values in ascending order; the index of each one's first occurrence in the
/// flattened array; for each element, its index in `values`; and how often each value occurs. Every
/// NaN counts as distinct.
struct Unique {
  Array values, indices, inverse_indices, counts;
  SYSTOLE_FIELDS(values, indices, inverse_indices, counts)
};
Unique unique_all(const Array& x);
Array unique_values(const Array& x);

struct UniqueCounts {
  Array values, counts;
  SYSTOLE_FIELDS(values, counts)
};
UniqueCounts unique_counts(const Array& x);

struct UniqueInverse {
  Array values, inverse_indices;
  SYSTOLE_FIELDS(values, inverse_indices)
};
UniqueInverse unique_inverse(const Array& x);

}  // namespace systole
