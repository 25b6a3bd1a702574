// Products and diagonals, which keep their dtypes.
#include <bit>

#include "array/places.hpp"
#include "linalg/matrices.hpp"

namespace systole::linalg {

using namespace detail;

Array outer(const Array& x, const Array& y) {
  if (x.ndim() != 1 || y.ndim() != 1)
    fail("outer: needs two vectors, got {} and {}; use ravel, or vmap for many", type_of(x),
         type_of(y));
  return expand_dims(x, -1) * y;
}

Array cross(const Array& x, const Array& y, int axis) {
  const auto vectors = [&](const Array& a) {
    if (a.shape()[resolve_axis("cross", axis, a)] != 3)
      fail("cross: needs 3 entries along axis {}, got {} and {}", axis, type_of(x), type_of(y));
    return moveaxis(a, axis, -1);
  };
  const Arrays both{vectors(x), vectors(y)};
  if (!joint_shape(both[0].shape(), both[1].shape()))
    fail("cross: the other axes must broadcast, got {} and {}", type_of(x), type_of(y));
  const Arrays a = unstack(both[0], -1);
  const Arrays b = unstack(both[1], -1);
  const Arrays parts{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2],
                     a[0] * b[1] - a[1] * b[0]};
  return moveaxis(stack(parts), 0, axis);
}

Array kron(const Array& x, const Array& y) {
  // Each axis becomes two, of which x has the first and y the second.
  Shape of_x;
  Shape of_y;
  for (int axis = -std::max(x.ndim(), y.ndim()); axis < 0; ++axis) {
    of_x.insert(of_x.end(), {axis < -x.ndim() ? 1 : x.shape(axis), 1});
    of_y.insert(of_y.end(), {1, axis < -y.ndim() ? 1 : y.shape(axis)});
  }
  const Array product = reshape(x, of_x) * reshape(y, of_y);
  Shape shape;
  for (int axis = 0; axis < product.ndim(); axis += 2)
    shape.push_back(product.shape(axis) * product.shape(axis + 1));
  return reshape(product, shape);
}

Array matrix_power(const Array& a, std::int64_t power) {
  require_square("matrix_power", a);
  if (power == 0) return identities(a, a.shape(-1), a.shape(-1));
  const auto bits = static_cast<std::uint64_t>(power);
  const std::uint64_t count = power < 0 ? -bits : bits;
  const Array base = power < 0 ? inv(a) : a;
  Array product = base;
  for (std::uint64_t bit = std::bit_floor(count) >> 1; bit != 0; bit >>= 1) {
    product = matmul(product, product);
    if ((count & bit) != 0) product = matmul(product, base);
  }
  return product;
}

Array diagonal(const Array& a, std::int64_t offset) {
  require_matrices("diagonal", a);
  const std::int64_t m = a.shape(-2);
  const std::int64_t n = a.shape(-1);
  const std::int64_t row = -std::clamp<std::int64_t>(offset, -m, 0);
  const std::int64_t column = std::clamp<std::int64_t>(offset, 0, n);
  const std::int64_t first = row * n + column;
  const std::int64_t count = std::min(m - row, n - column);
  const Array flat = reshape(a, stack_shape(a, {m * n}));
  // A slice's gradient is padded, at the cost of a division for each element of the matrix. That of
  // a gather touches only the diagonal.
  constexpr std::int64_t kLongDiagonal = 64;
  if (count >= kLongDiagonal && a.size() > 0)
    return take_clamped(flat, first + arange(count, i64) * (n + 1), flat.ndim() - 1);
  return flat[{ellipsis, slice(first, first + count * (n + 1), n + 1)}];
}

Array trace(const Array& a, std::int64_t offset) {
  require_matrices("trace", a);
  return sum(diagonal(a, offset), -1);
}

}  // namespace systole::linalg
