// Running totals along an axis, computed in parallel.
#pragma once

#include <optional>

#include "systole/detail/flat_call.hpp"

namespace systole {

// With no axis, these run over the flattened array. Their dtypes are those of `sum`.
// `include_initial` puts the identity, 0 or 1, in front of the results.
Array cumulative_sum(const Array& x, std::optional<int> axis = std::nullopt,
                     bool include_initial = false);
Array cumulative_prod(const Array& x, std::optional<int> axis = std::nullopt,
                      bool include_initial = false);

Array cumulative_max(const Array& x, std::optional<int> axis = std::nullopt);
Array cumulative_min(const Array& x, std::optional<int> axis = std::nullopt);

/// The differences of adjacent entries, taken `n` times. For bools, whether adjacent entries
/// differ.
Array diff(const Array& x, int n = 1, int axis = -1);

namespace detail {
Arrays associative_scan(const Flat& elements, int axis, FlatFunction combine);
}  // namespace detail

/// The running totals of `combine(earlier, later)`, which must be associative. Its arguments are
/// two trees like `elements`, but with some other size along the axis, so it must treat that axis
/// as a batch axis.
template <class F, class Tree>
Tree associative_scan(const F& combine, const Tree& elements, int axis = 0) {
  const auto call = detail::called_by<detail::Caller::combine>(combine, elements, elements);
  static_assert(detail::returns<typename decltype(call)::Result, Tree>,
                "associative_scan: the function must return the type of its arguments");
  return detail::refill(elements, detail::associative_scan(detail::flatten(elements), axis, call));
}

}  // namespace systole
