// Gaussian elimination with partial pivoting.
#include "linalg/lu.hpp"

namespace systole {
namespace {

using namespace detail;
using linalg::Lu;

constexpr ir::Triangle kUnitLower{.lower = true, .unit_diagonal = true};

struct Elimination {
  /// u, with the multipliers below its diagonal.
  Array packed;
  /// [stack..., rows, 1]: where each row came from.
  Array sources;
  SYSTOLE_FIELDS(packed, sources)
};

Elimination untouched(const Array& a) {
  return {a, broadcast_to(row_numbers(a), stack_shape(a, {a.shape(-2), 1}))};
}

/// Eliminates `steps` columns, whose diagonal starts in row `first`. Rows from `height` on are
/// padding, and stay where they are.
Elimination eliminate_panel(const Array& panel, const Array& first, std::int64_t steps,
                            std::int64_t height) {
  const auto step = [&](const Array& j, const Elimination& state) -> Elimination {
    const Array& a = state.packed;
    const Array rows = row_numbers(a);
    const Array k = first + j;
    const Array column = window(a, -1, j, 1);
    const Array best =
        maximum(argmax(choose((rows >= k) & (rows < height), rough_abs(column), -1), -2), k);
    const auto swapped = [&](const Array& x) {
      return choose(rows == k, take_rows(x, best),
                    choose(rows == expand_dims(best, -1), window(x, -2, k, 1), x));
    };
    // A pivot of zero has only zeros below it.
    const Array pivot = take_rows(column, best);
    const Array multipliers = swapped(column) / choose(pivot == 0, 1, pivot);
    const Array b = swapped(a);
    const Array below =
        choose(column_numbers(a) == j, multipliers, b - multipliers * take_rows(a, best));
    return {choose((rows > k) & (column_numbers(a) >= j), below, b), swapped(state.sources)};
  };
  return fori_loop(0, steps, step, untouched(panel));
}

Elimination eliminate(const Array& matrix) {
  const std::int64_t m = matrix.shape(-2);
  const std::int64_t n = matrix.shape(-1);
  const Panels panels(shorter_side(matrix));
  const std::int64_t width = panels.width;
  if (panels.count == 0) return untouched(matrix);
  if (panels.count == 1) return eliminate_panel(matrix, array(0), width, m);

  const auto step = [&](const Array& first, const Elimination& state) -> Elimination {
    const Elimination panel =
        eliminate_panel(window(state.packed, -1, first, width), first, width, m);
    const Array order = squeeze(panel.sources, -1);
    Array a = with_window(take_rows(state.packed, order), -1, first, panel.packed);
    const Array is_right = column_numbers(a) >= first + width;
    const Array strip = window(a, -2, first, width);
    const Array u = substitute(window(panel.packed, -2, first, width), strip, kUnitLower);
    a = with_window(a, -2, first, choose(is_right, u, strip));
    return {choose(is_right & (row_numbers(a) >= first + width), a - matmul(panel.packed, u), a),
            take_rows(state.sources, order)};
  };
  const Elimination padded =
      panels.fold(step, untouched(resized(matrix, panels.room(m), panels.room(n))));
  return {resized(padded.packed, m, n), resized(padded.sources, m, 1)};
}

Arrays define_lu(const Array& a) {
  const std::int64_t k = shorter_side(a);
  const auto [packed, sources] = eliminate(a);
  const Array l = resized(packed, a.shape(-2), k);
  return {squeeze(sources, -1), choose(on_diagonal(l), 1, tril(l)),
          triu(resized(packed, k, a.shape(-1)))};
}

Lu factor(const Array& a) {
  const Arrays factors =
      fuse("lu", ir::Layer::lu, [](const Arrays& v) { return define_lu(v[0]); }, {a});
  return {factors[0], factors[1], factors[2]};
}

/// With the square parts of l and u: l^-1 da u^-1 is the strictly lower l^-1 dl plus the upper
/// du u^-1.
Lu lu_tangent(const Array& a, const Lu& factors, const Array& da) {
  const std::int64_t k = shorter_side(a);
  const Array permuted = take_rows(da, factors.permutation);
  const Array l = resized(factors.l, k, k);
  const Array u = resized(factors.u, k, k);
  const Array top = substitute(l, resized(permuted, k, a.shape(-1)), kUnitLower);
  // The lower part does not depend on the last pivot, which is where a singular matrix has its
  // zero.
  const Array regular = choose(row_numbers(u) == k - 1, 1, u);
  const Array lower = tril(substitute_right(regular, resized(top, k, k), {}), -1);
  const Array du = triu(top - matmul(lower, factors.u));
  Array dl = tril(matmul(l, lower), -1);
  if (a.shape(-2) > k) {
    const auto rest = [&](const Array& x) { return slice_in_dim(x, k, a.shape(-2), -2); };
    dl = concat({dl, substitute_right(u, rest(permuted) - matmul(rest(factors.l), du), {})}, -2);
  }
  return {zeros_like(factors.permutation), dl, du};
}

}  // namespace

Lu detail::factor_lu(const Array& a) { return systole::custom_jvp(factor, lu_tangent)(a); }

Lu linalg::lu(const Array& a) {
  require_matrices("lu", a);
  return routine("lu", factor_lu, a);
}

}  // namespace systole
