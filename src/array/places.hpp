// NumPy's indices, worked out against an array, for reading and for updates.
//
// The index arrays broadcast to one shape, `batch`. Each of its elements names a window of the
// array, which has one entry along the axes that have an index array, and a range along the others.
// The windows, [batch..., counts...], hold the same elements as NumPy's result.
#pragma once

#include "array/apply.hpp"
#include "systole/indexing.hpp"

namespace systole::detail {

/// What is taken from one axis: `count` entries, `step` apart, of which the lowest is `first`.
struct Range {
  std::int64_t first = 0, count = 1, step = 1;
  bool reversed = false;
  /// Integers, which take the place of `first`.
  std::optional<Array> index = std::nullopt;

  std::int64_t stop() const { return first + ir::dilated(count, step); }
};

struct Places {
  Places(std::string_view operation, const Array& x, const Indices& indices);

  bool has_arrays() const;
  bool has_steps() const;
  Shape counts() const;
  Shape result_shape() const;

  /// `x` cut down to the ranges, which then cover all of their axes.
  Array narrow(const Array& x);

  /// Where the windows start, in range, for ranges without steps: [batch..., k]. The axes after the
  /// first k are whole.
  Array starts(const Array& x) const;
  /// For each window, whether its indices were in range.
  Array in_range(const Array& x) const;

  /// From the windows to NumPy's result, and back.
  ir::Value to_result(ir::Value windows) const;
  ir::Value to_windows(ir::Value result) const;

  std::vector<Range> ranges;
  Shape batch;
  /// The result's other axes, and how many of them come before the batch.
  Shape rest;
  std::size_t before_batch = 0;
  /// Whether an index may be out of range, as one from a mask cannot.
  bool may_stray = false;
};

/// The dtype of positions in `x`.
DType index_dtype(const Array& x);

/// Integers that count from either end of an axis, as `dtype`s from 0 to `last`.
Array clamped(const Array& indices, std::int64_t extent, std::int64_t last, DType dtype);

/// Whether each of such integers names an entry.
Array is_within(const Array& indices, std::int64_t extent);

/// `take` and `take_along_axis` for the library's own indices. One that is out of range is clamped.
Array take_clamped(const Array& x, const Array& indices, int axis = 0);
Array take_clamped_along(const Array& x, const Array& indices, int axis);

}  // namespace systole::detail
