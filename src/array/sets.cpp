// Membership, counts and distinct elements, from systole/sorting.hpp.
#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "array/places.hpp"
#include "array/trace.hpp"
#include "systole/creation.hpp"
#include "systole/cumulative.hpp"
#include "systole/manipulation.hpp"
#include "systole/reduction.hpp"
#include "systole/sorting.hpp"

namespace systole {
namespace {

using namespace detail;

void require_axes(const Array& x) {
  if (x.ndim() == 0) fail("nonzero: needs at least one axis, got {}", type_of(x));
}

/// The order of a stable sort, in which complex numbers go by their real parts first.
Array ascending(const Array& x) {
  if (!ir::is_complex(x.dtype())) return argsort(x);
  const Array by_imag = argsort(imag(x));
  return by_imag[argsort(real(x)[by_imag])];
}

}  // namespace

Array isin(const Array& x, const Array& members) {
  if (members.size() == 0) return zeros(x.shape(), boolean);
  const DType dtype = result_type(x.dtype(), members.dtype());
  constexpr std::int64_t kFewMembers = 64;
  if (members.size() <= kFewMembers || ir::is_complex(dtype))
    return any(expand_dims(x, -1) == ravel(members), -1);
  const Array sorted = sort(astype(ravel(members), dtype));
  return take_clamped(sorted, searchsorted(sorted, x)) == x;
}

Array bincount(const Array& x, std::int64_t length) {
  require_integers("bincount", "the vector", x);
  if (x.ndim() != 1) fail("bincount: needs a vector, got {}; use ravel", type_of(x));
  ir::check_shape("bincount", {length});
  return segment_sum(ones(x.shape(), boolean), x, length);
}

std::vector<Array> nonzero(const Array& x, std::int64_t size) {
  require_axes(x);
  ir::check_shape("nonzero", {size});
  const DType dtype = index_dtype(x);
  const Array flags = ravel(astype(x, boolean));
  const Array slots = choose(flags, cumulative_sum(flags) - 1, size);
  Array flat = zeros({size}, dtype).at(slots).max(arange(x.size(), dtype));
  Arrays positions(x.shape().size());
  for (std::size_t axis = positions.size(); axis-- > 0;) {
    positions[axis] = flat % x.shape()[axis];
    flat = floor_divide(flat, x.shape()[axis]);
  }
  return positions;
}

// On the host, so that it needs no program for each number of elements, and works inside a trace
// on an array from outside.
std::vector<Array> nonzero(const Array& x) {
  require_axes(x);
  if (const auto& origin = Access::cell(x)->origin) {
    fail("nonzero: {} is being traced by {}, so the result's shape is unknown; give a size",
         type_of(x), origin->transform);
  }
  const std::vector<bool> flags = x.to_vector<bool>();
  ir::Dims flat;
  for (std::int64_t i = 0; i < x.size(); ++i) {
    if (flags[i]) flat.push_back(i);
  }
  Arrays positions(x.shape().size());
  for (std::size_t axis = positions.size(); axis-- > 0;) {
    const std::int64_t extent = x.shape()[axis];
    const ir::Dims along = ir::map(flat, [&](std::int64_t i) { return i % extent; });
    positions[axis] = index_dtype(x) == i64
                          ? array(along)
                          : array(std::vector<std::int32_t>(along.begin(), along.end()));
    for (std::int64_t& i : flat) i /= extent;
  }
  return positions;
}

Unique unique_all(const Array& x) {
  if (is_tracing())
    fail(
        "unique: the result's shape depends on values, so it does not work inside a transform; "
        "call it outside, or use sort");
  const Array flat = ravel(x);
  if (x.size() == 0) return {flat, zeros({0}, i32), zeros(x.shape(), i32), zeros({0}, i32)};
  const Array order = ascending(flat);
  const Array sorted = take_clamped(flat, order);
  const Array is_new = concat({array({true}), sorted[slice(1, {})] != sorted[slice({}, -1)]});
  const Array firsts = nonzero(is_new)[0];
  const Array inverse = zeros_like(order).at(order).add(cumulative_sum(is_new) - 1);
  return {take_clamped(sorted, firsts), order[firsts], reshape(inverse, x.shape()),
          diff(concat({firsts, full({1}, x.size())}))};
}

Array unique_values(const Array& x) { return unique_all(x).values; }

UniqueCounts unique_counts(const Array& x) {
  const Unique all = unique_all(x);
  return {all.values, all.counts};
}

UniqueInverse unique_inverse(const Array& x) {
  const Unique all = unique_all(x);
  return {all.values, all.inverse_indices};
}

}  // namespace systole
