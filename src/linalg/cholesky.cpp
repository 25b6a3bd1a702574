#include <limits>

#include "array/trace.hpp"
#include "compile/backend.hpp"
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
Array cholesky_tangent(const Array& l, const Array& da) {
  const Array both = substitute(l, adjoint(substitute(l, da, {.lower = true})), {.lower = true});
  return tril(matmul(l, choose(on_diagonal(l), real(both) / 2, tril(both))));
}

/// The transpose of that, for the lower triangle of a real matrix.
Array cholesky_cotangent(const Array& l, const Array& dl) {
  constexpr ir::Triangle kTransposed{.lower = true, .transpose = true};
  const Array inner = hermitian(matmul(matrix_transpose(l), tril(dl)), false);
  const Array both =
      substitute(l, matrix_transpose(substitute(l, inner, kTransposed)), kTransposed);
  return choose(on_diagonal(both), both / 2, tril(both));
}

}  // namespace

Array cholesky(const Array& a, bool upper) {
  require_square("cholesky", a);
  const auto turned = [&](const Array& x) { return upper ? adjoint(x) : x; };
  const auto f = [&](const Array& x) {
    const auto definition = [&](const Arrays& v) {
      return Arrays{turned(factor(hermitian(v[0], upper)))};
    };
    return fuse("cholesky", ir::Layer::cholesky, definition, {x}, {upper})[0];
  };
  const auto tangent = [&](const Array& /*x*/, const Array& result, const Array& dx) {
    return turned(cholesky_tangent(turned(result), hermitian(dx, upper)));
  };
  const auto cotangent = [&](const Array& /*x*/, const Array& result, const Array& dresult) {
    const auto definition = [&](const Arrays& v) {
      return Arrays{turned(cholesky_cotangent(turned(v[0]), turned(v[1])))};
    };
    return fuse("cholesky", ir::Layer::cholesky_gradient, definition, {result, dresult},
                {upper})[0];
  };
  // Reverse mode gets a rule of its own where a kernel can skip the triangles' zeros.
  const auto differentiable = [&](const Array& x) {
    const auto forward = systole::custom_jvp(f, tangent);
    return traced_backend().kernel_for(ir::Layer::cholesky_gradient, {type_of(x), type_of(x)},
                                       {upper})
               ? systole::custom_vjp(forward, cotangent)(x)
               : forward(x);
  };
  return routine("cholesky", differentiable, a);
}

}  // namespace systole::linalg
