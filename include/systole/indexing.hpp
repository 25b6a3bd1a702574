// A negative index counts from the end. An out-of-range index that is a C++ integer throws. An
// array of indices cannot be checked at the call, so an update skips an out-of-range index in it,
// and a read gives NaN, the minimum of a signed integer or the maximum of an unsigned one. Such a
// read from bools or 8-bit integers throws.
#pragma once

#include <concepts>
#include <optional>
#include <variant>
#include <vector>

#include "systole/array.hpp"

namespace systole {

/// Python's `start:stop:step`. As in NumPy, bounds beyond the ends are clipped.
struct Slice {
  std::optional<std::int64_t> start, stop;
  std::int64_t step = 1;
};

/// A whole axis, or a part of it. `{}` leaves an end open: `slice({}, {}, -1)` reverses.
inline Slice slice() { return {}; }
inline Slice slice(std::optional<std::int64_t> start, std::optional<std::int64_t> stop,
                   std::int64_t step = 1) {
  return {start, stop, step};
}

inline constexpr struct NewAxis {
} newaxis;
inline constexpr struct Ellipsis {
} ellipsis;

/// One entry between NumPy's brackets. An array holds integer indices or is a boolean mask. A mask
/// determines the result's shape, so it cannot be a traced array, unless it is the only index of an
/// update with a scalar.
class Index {
 public:
  template <std::integral T>
    requires(!std::is_same_v<T, bool>)
  Index(T position) : entry_(static_cast<std::int64_t>(position)) {}
  Index(Slice part) : entry_(part) {}
  Index(NewAxis axis) : entry_(axis) {}
  Index(Ellipsis rest) : entry_(rest) {}
  Index(Array positions) : entry_(std::move(positions)) {}

 private:
  friend struct detail::Access;

  std::variant<std::int64_t, Slice, NewAxis, Ellipsis, Array> entry_;
};

/// Everything between the brackets: one index, or a list of them.
class Indices {
 public:
  template <std::convertible_to<Index> T>
  Indices(const T& index) : list_{Index(index)} {}
  Indices(std::initializer_list<Index> list) : list_(list) {}
  Indices(std::vector<Index> list) : list_(std::move(list)) {}

 private:
  friend struct detail::Access;

  std::vector<Index> list_;
};

/// A selection of an array's elements, like JAX's `x.at[...]`. Each update returns a modified copy,
/// which under `jit` is made in place where possible. The values are broadcast to the selection,
/// and converted to the array's dtype. If an index occurs twice, both updates apply, and with `set`
/// the last one wins.
class [[nodiscard]] At {
 public:
  [[nodiscard]] Array get() const { return x_[indices_]; }
  [[nodiscard]] Array set(const Operand& values) const;
  [[nodiscard]] Array add(const Operand& values) const;
  [[nodiscard]] Array subtract(const Operand& values) const;
  [[nodiscard]] Array multiply(const Operand& values) const;
  [[nodiscard]] Array divide(const Operand& values) const;
  [[nodiscard]] Array min(const Operand& values) const;
  [[nodiscard]] Array max(const Operand& values) const;

 private:
  friend class Array;
  At(Array x, Indices indices) : x_(std::move(x)), indices_(std::move(indices)) {}

  Array x_;
  Indices indices_;
};

/// Entries start to stop - 1 of an axis. As in NumPy, bounds beyond the ends are clipped.
Array slice_in_dim(const Array& x, std::int64_t start, std::int64_t stop, int axis = 0);

/// The block of shape `sizes` at `starts`, which are integer scalars, one for each axis. The starts
/// are clamped so that the block lies inside the array.
Array dynamic_slice(const Array& x, const std::vector<Operand>& starts, const Shape& sizes);
/// `x` with `block` written at `starts`, which are clamped in the same way.
Array dynamic_update_slice(const Array& x, const Array& block, const std::vector<Operand>& starts);

/// The entries of an axis at `indices`. In the result, the shape of `indices` replaces that axis.
/// With no axis, it indexes the flattened array.
Array take(const Array& x, const Array& indices, std::optional<int> axis = std::nullopt);

/// NumPy's take_along_axis: each slice along `axis` is indexed by the matching slice of `indices`.
Array take_along_axis(const Array& x, const Array& indices, int axis = -1);

/// Row s is the sum of the rows of `x` whose id is s. Ids outside [0, segments), including negative
/// ones, are ignored.
Array segment_sum(const Array& x, const Array& ids, std::int64_t segments);

}  // namespace systole
