// As in solve.cpp, the rules get the factors beside the matrix, and use the tangent of the matrix.
#include <span>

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

/// The determinant is the parity times all the pivots, which lie along the groups' last axes.
struct Pivots {
  Array parity;
  Arrays groups;
};

/// Elimination on single entries, which is one elementwise formula for a whole stack.
Pivots pivots_by_entries(const Array& a) {
  std::vector<Arrays> rows = ir::map(unstack(a, -2), [](const Array& x) { return unstack(x, -1); });
  Pivots pivots{ones(stack_shape(a), i32), {}};
  for (std::size_t k = 0; k < rows.size(); ++k) {
    Arrays& top = rows[k];
    for (Arrays& row : std::span(rows).subspan(k + 1)) {
      const Array swaps = rough_abs(row[k]) > rough_abs(top[k]);
      pivots.parity = choose(swaps, -pivots.parity, pivots.parity);
      for (std::size_t j = k; j < row.size(); ++j) {
        const Array upper = choose(swaps, row[j], top[j]);
        row[j] = choose(swaps, top[j], row[j]);
        top[j] = upper;
      }
    }
    for (Arrays& row : std::span(rows).subspan(k + 1)) {
      const Array multiplier = row[k] / choose(top[k] == 0, 1, top[k]);
      for (std::size_t j = k + 1; j < row.size(); ++j) row[j] -= multiplier * top[j];
    }
    pivots.groups.push_back(expand_dims(top[k], -1));
  }
  return pivots;
}

/// The factors of the smallest matrices are then left out of a program that has no derivative.
Pivots pivots_of(const Array& a, const Lu& factors) {
  constexpr std::int64_t kMostRows = 3;
  if (a.size() > 0 && a.shape(-1) <= kMostRows) return pivots_by_entries(a);
  return {parity(factors), {diagonal(factors.u)}};
}

/// XLA would store the operand of a reduction, even over one element.
Array product_of(const Array& x) { return x.shape(-1) == 1 ? squeeze(x, -1) : prod(x, -1); }
Array sum_of(const Array& x) { return x.shape(-1) == 1 ? squeeze(x, -1) : sum(x, -1); }

Slogdet logarithm_of(const Pivots& pivots) {
  Slogdet result{pivots.parity, zeros_like(pivots.parity)};
  for (const Array& group : pivots.groups)
    result = {result.sign * product_of(sign(group)), result.logabsdet + sum_of(log(abs(group)))};
  return result;
}

Slogdet logarithm(const Array& a, const Lu& factors) { return logarithm_of(pivots_of(a, factors)); }

Slogdet logarithm_tangent(const Array& a, const Lu& factors, const Slogdet& result, const Array& da,
                          const Lu& /*dfactors*/) {
  const Array inverse = solve_factored(factors, eye(a.shape(-1), a.dtype()));
  const Array change = sum(matrix_transpose(inverse) * da, {-2, -1});
  return {ir::is_complex(a.dtype()) ? result.sign * complex(0, imag(change)) : zeros_like(change),
          real(change)};
}

Array determinant(const Array& a, const Lu& factors) {
  const Pivots pivots = pivots_of(a, factors);
  Array product = pivots.parity;
  for (const Array& group : pivots.groups) product = product * product_of(group);
  // A part of the product may have left the range of floats where the whole does not.
  const auto [sign, logabsdet] = logarithm_of(pivots);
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
