// The decompositions that LAPACK computes, on dense row-major matrices.
#pragma once

#include "cpu/kernels/numbers.hpp"

namespace systole::detail::kernels {

/// Each is defined for the four kinds of `Number`, and needs an `OpenblasTurn`. No extent is 0. The
/// last three fill their results with NaN if the matrix is not finite, or if LAPACK does not
/// converge. Their vectors have any phases, and are not computed if their pointers are null.
template <typename Number>
struct LapackOf {
  using Real = RealOf<Number>;
  using Complex = std::complex<Real>;

  /// q is [rows, inner] and r is [inner, columns], where `inner` is `rows` or the shorter side.
  static void qr(const Number* a, Index rows, Index columns, Index inner, Number* q, Number* r);

  /// Reads the lower triangle.
  static void eigh(const Number* a, Index size, Real* values, Number* vectors);

  /// For a matrix that is not wide. u has its shape.
  static void svd(const Number* a, Index rows, Index columns, Real* values, Number* u, Number* vh);

  static void eig(const Number* a, Index size, Complex* values, Complex* vectors);
};

}  // namespace systole::detail::kernels
