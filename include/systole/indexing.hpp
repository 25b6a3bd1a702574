// A negative index counts from the end. A C++ index that is out of range throws. One that is an
// array cannot be checked when the call is made. An update skips it. Reading gives NaN, or the
// least value of a signed integer and the greatest of an unsigned one; from bools or bytes it
// throws.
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

/// One entry between NumPy's brackets. An array holds integers, or is a mask. A mask decides the
/// result's shape, so it cannot be traced, unless it is the only index of an update by a scalar.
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

/// All that stands between the brackets: one index, or a list of them.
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

/// Places in an array. Each update returns a changed copy, which under `jit` is made in place if
/// it can be. The values are broadcast to the places, and converted to the array's dtype. A place
/// that is named twice gets every update, and from `set` the last.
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

/// The block of shape `sizes` at `starts`, which are integer scalars, one for each axis. A block
/// that would stick out is moved inside.
Array dynamic_slice(const Array& x, const std::vector<Operand>& starts, const Shape& sizes);
/// `x` with `block` in place of such a block.
Array dynamic_update_slice(const Array& x, const Array& block, const std::vector<Operand>& starts);

/// The entries of an axis at `indices`, whose shape takes that axis's place. With no axis, those
/// of the flat array.
Array take(const Array& x, const Array& indices, std::optional<int> axis = std::nullopt);

/// For each position along the other axes, the entries at its own `indices`.
Array take_along_axis(const Array& x, const Array& indices, int axis = -1);

/// Row s is the sum of the rows of `x` whose id is s. Other ids, negative ones too, are skipped.
Array segment_sum(const Array& x, const Array& ids, std::int64_t segments);

}  // namespace systole
