#include <limits>

#include "linalg/matrices.hpp"

namespace systole::linalg {
namespace {

using namespace detail;

/// The factor's columns from `first` on, given those columns less what the earlier ones explain.
Array factor_panel(const Array& panel, const Array& first) {
  const std::int64_t width = panel.shape(-1);
  const auto step = [&](const Array& j, const Array& a) {
    const Array k = first + j;
    const Array column = window(a, -1, j, 1);
    const Array root = sqrt(real(window(column, -2, k, 1)));
    const Array l = choose(row_numbers(a) > k, column / root, choose(row_numbers(a) == k, root, 0));
    const Array rest = a - l * adjoint(window(l, -2, first, width));
    return choose(column_numbers(a) > j, rest, choose(column_numbers(a) == j, l, a));
  };
  return fori_loop(0, width, step, panel);
}

Array factor(const Array& a) {
  const std::int64_t n = a.shape(-1);
  const Panels panels(n);
  const Array padded = resized(a, panels.room(n), panels.room(n));
  const auto step = [&](const Array& first, const Array& l) {
    Array panel = window(padded, -1, first, panels.width);
    if (panels.count > 1) panel -= matmul(l, adjoint(window(l, -2, first, panels.width)));
    return with_window(l, -1, first, factor_panel(panel, first));
  };
  const Array l = resized(panels.fold(step, zeros_like(padded)), n, n);
  const Array is_definite = all(isfinite(l) & (~on_diagonal(l) | (real(l) > 0)), {-2, -1}, true);
  return tril(choose(is_definite, l, std::numeric_limits<double>::quiet_NaN()));
}

/// l^-1 da l^-H is the sum of the triangular l^-1 dl and its adjoint.
Array cholesky_tangent(const Array& /*a*/, const Array& l, const Array& da) {
  const Array both = substitute(l, adjoint(substitute(l, da, {.lower = true})), {.lower = true});
  return tril(matmul(l, choose(on_diagonal(l), real(both) / 2, tril(both))));
}

}  // namespace

Array cholesky(const Array& a, bool upper) {
  require_square("cholesky", a);
  const auto f = [&](const Array& x) {
    const Array l = systole::custom_jvp(factor, cholesky_tangent)(hermitian(x, upper));
    return upper ? adjoint(l) : l;
  };
  return routine("cholesky", f, a);
}

}  // namespace systole::linalg
