// Householder QR, and its derivative.
#include <cmath>

#include "linalg/householder.hpp"
#include "linalg/lu.hpp"

namespace systole::linalg {
namespace {

using namespace detail;

/// With this many columns in q.
Arrays define_qr(const Array& a, std::int64_t columns) {
  const Array scale = power_of_two(max(rough_abs(a), -2, true));
  const Reflections reflections = triangularize(a * (1 / scale));
  return {reflections.times(identities(a, a.shape(-2), columns)),
          resized(reflections.r() * scale, columns, a.shape(-1))};
}

Qr factor(const Array& a, std::int64_t columns) {
  const Arrays factors =
      fuse("qr", ir::Layer::qr, [&](const Arrays& v) { return define_qr(v[0], columns); }, {a});
  return {factors[0], factors[1]};
}

/// For the square part of r: q^H da r^-1 is the skew-Hermitian q^H dq plus the upper dr r^-1,
/// whose diagonal is real.
Qr reduced_tangent(const Array& q, const Array& r, const Array& da) {
  const std::int64_t k = q.shape(-1);
  const Array moved = substitute_right(resized(r, k, k), resized(da, q.shape(-2), k), {});
  const Array both = matmul(adjoint(q), moved);
  const Array turn = choose(on_diagonal(both), both - real(both), tril(both) - adjoint(tril(both)));
  return {q.shape(-2) == k ? matmul(q, turn) : matmul(q, turn - both) + moved,
          triu(matmul(adjoint(q), da) - matmul(turn, r))};
}

/// The tangent of the columns that complete `q`. As k reflections differ from the identity by a
/// matrix of rank k, those columns are [0; I] + y z, where y = q - [I; 0] and top(y)^H z =
/// rest(y)^H.
Array completion_tangent(const Array& q, const Array& completion, const Array& dq) {
  const std::int64_t m = q.shape(-2);
  const std::int64_t k = q.shape(-1);
  const auto top = [&](const Array& x) { return adjoint(resized(x, k, k)); };
  const auto rest = [&](const Array& x) { return adjoint(slice_in_dim(x, k, m, -2)); };
  const Array y = q - eye(m, k, 0, q.dtype());
  Lu factors = factor_lu(top(y));
  // A column that was clear already has no reflection, and q jumps there. The completion then
  // turns no more than it must.
  const Array is_smooth = all(
      ~on_diagonal(factors.u) | (abs(factors.u) > sqrt(limits_of(q.dtype()).eps)), {-2, -1}, true);
  factors.u = choose(is_smooth, factors.u, on_diagonal(factors.u));
  const Array z = solve_factored(factors, rest(y));
  const Array dz = solve_factored(factors, rest(dq) - matmul(top(dq), z));
  return choose(is_smooth, matmul(dq, z) + matmul(y, dz),
                -matmul(q, matmul(adjoint(dq), completion)));
}

Qr qr_tangent(const Array& a, const Qr& factors, const Array& da) {
  const std::int64_t m = a.shape(-2);
  const std::int64_t k = shorter_side(a);
  if (factors.q.shape(-1) == k) return reduced_tangent(factors.q, factors.r, da);
  const Array q = resized(factors.q, m, k);
  const auto [dq, dr] = reduced_tangent(q, resized(factors.r, k, k), da);
  return {concat({dq, completion_tangent(q, slice_in_dim(factors.q, k, m, -1), dq)}, -1),
          resized(dr, m, k)};
}

}  // namespace

Qr qr(const Array& a, QrMode mode) {
  require_matrices("qr", a);
  const std::int64_t columns = mode == QrMode::complete ? a.shape(-2) : shorter_side(a);
  const auto f = [&](const Array& x) -> Qr {
    if (x.size() == 0)
      return {identities(x, x.shape(-2), columns), resized(x, columns, x.shape(-1))};
    return systole::custom_jvp([&](const Array& y) { return factor(y, columns); }, qr_tangent)(x);
  };
  return routine("qr", f, a);
}

}  // namespace systole::linalg
