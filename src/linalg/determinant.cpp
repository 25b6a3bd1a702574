// As in solve.cpp, the rules get the factors beside the matrix, and use the tangent of the matrix.
#include "linalg/lu.hpp"

namespace systole::linalg {
namespace {

using namespace detail;

/// 1 or -1, by the number of pairs that are out of order.
Array parity(const Lu& factors) {
  const Array out_of_order =
      expand_dims(factors.permutation, -1) > expand_dims(factors.permutation, -2);
  return 1 - 2 * (count_nonzero(triu(out_of_order), {-2, -1}) & 1);
}

Slogdet logarithm(const Array& /*a*/, const Lu& factors) {
  const Array pivots = diagonal(factors.u);
  return {parity(factors) * prod(sign(pivots), -1), sum(log(abs(pivots)), -1)};
}

Slogdet logarithm_tangent(const Array& a, const Lu& factors, const Slogdet& result, const Array& da,
                          const Lu& /*dfactors*/) {
  const Array inverse = solve_factored(factors, eye(a.shape(-1), a.dtype()));
  const Array change = sum(matrix_transpose(inverse) * da, {-2, -1});
  return {ir::is_complex(a.dtype()) ? result.sign * complex(0, imag(change)) : zeros_like(change),
          real(change)};
}

Array determinant(const Array& a, const Lu& factors) {
  const Array product = parity(factors) * prod(diagonal(factors.u), -1);
  // A part of the product may have left the range of floats where the whole does not.
  const auto [sign, logabsdet] = logarithm(a, factors);
  return choose(isfinite(product) & (product != 0), product, sign * exp(logabsdet));
}

/// The adjugate and the determinant of a triangle, or of its first rows and columns.
using Leading = std::pair<Array, Array>;

/// det(u) u^-1 with no division, so that u may be singular. It grows by a row and a column at a
/// time:
///   adj [t c] = [d adj(t)  -adj(t) c]
///       [0 d]   [0          det(t)  ]
Leading adjugate_by_columns(const Array& u) {
  const auto grow = [&](const Array& j, const Leading& leading) {
    const auto& [adjugate, det] = leading;
    const Array column = window(u, -1, j, 1);
    const Array pivot = window(column, -2, j, 1);
    const Array border = choose(row_numbers(u) == j, det, -matmul(adjugate, column));
    return Leading(choose(column_numbers(u) == j, border, pivot * adjugate), pivot * det);
  };
  return fori_loop(0, u.shape(-1), grow,
                   Leading(zeros_like(u), ones(stack_shape(u, {1, 1}), u.dtype())));
}

/// The same by halves, which are one stack, so that most of the work is matrix products:
///   adj [s c] = [det(t) adj(s)  -adj(s) c adj(t)]
///       [0 t]   [0               det(s) adj(t)  ]
Leading triangular_adjugate(const Array& u) {
  constexpr std::int64_t kMostColumns = 16;
  const std::int64_t n = u.shape(-1), half = (n + 1) / 2;
  if (n <= kMostColumns) return adjugate_by_columns(u);
  const Array rest = resized(u[{ellipsis, slice(half, n), slice(half, n)}], half, half);
  const auto [adjugates, dets] = triangular_adjugate(
      stack({resized(u, half, half),
             choose(on_diagonal(rest) & (row_numbers(rest) >= n - half), 1, rest)}));
  const Array s = adjugates[0], t = resized(adjugates[1], n - half, n - half);
  const Array corner = -matmul(matmul(s, u[{ellipsis, slice(0, half), slice(half, n)}]), t);
  return {concat({resized(dets[1] * s, n, half), concat({corner, dets[0] * t}, -2)}, -1),
          dets[0] * dets[1]};
}

Array determinant_tangent(const Array& a, const Lu& factors, const Array& det, const Array& da,
                          const Lu& /*dfactors*/) {
  if (a.size() == 0) return zeros_like(det);
  // The rows of u are scaled to pivots near 1, so that the adjugate stays in range on its way.
  const Array pivots = stop_gradient(abs(diagonal(factors.u)));
  const Array sizes = expand_dims(choose(pivots == 0, 1, pivots), -1);
  const Array others = exp(sum(log(sizes), -2, true) - log(sizes));
  const Array cofactors =
      substitute(factors.l, others * matrix_transpose(triangular_adjugate(factors.u / sizes).first),
                 {.lower = true, .unit_diagonal = true, .transpose = true});
  return parity(factors) * sum(cofactors * take_rows(da, factors.permutation), {-2, -1});
}

}  // namespace

Array det(const Array& a) {
  require_square("det", a);
  const auto f = [](const Array& x) {
    return systole::custom_jvp(determinant, determinant_tangent)(x, factor_lu(x));
  };
  return routine("det", f, a);
}

Slogdet slogdet(const Array& a) {
  require_square("slogdet", a);
  const auto f = [](const Array& x) {
    return systole::custom_jvp(logarithm, logarithm_tangent)(x, factor_lu(x));
  };
  return routine("slogdet", f, a);
}

}  // namespace systole::linalg
