// Substitution, Cholesky and LU, on dense row-major matrices. Each halves its problem until that is
// small, so nearly all the work is in matrix products.
#pragma once

#include "cpu/kernels/numbers.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

template <typename Number>
struct TriangularSystem {
  Index size;
  /// Only one triangle is read: the lower one after any transposition, if `is_lower`.
  Oriented<Number> matrix;
  bool is_lower, has_unit_diagonal;
};

/// Each is defined for the four kinds of `Number`. No extent is 0.
template <typename Number>
struct EliminationOf {
  /// Replaces `x` [size, columns] with the solution that has it as the right side.
  static void substitute(const TriangularSystem<Number>& system, Matrix<Number> x, Index columns,
                         Threads& threads);

  /// As `linalg::cholesky`.
  static void cholesky(const Number* a, Index size, bool upper, Number* factor, Threads& threads);

  /// As `linalg::lu`.
  static void lu(const Number* a, Index rows, Index columns, std::int32_t* permutation, Number* l,
                 Number* u, Threads& threads);
};

/// The cotangent of the real matrix whose Cholesky factor this is. Only the factor's triangle of
/// `cotangent` is read, and the result is zero in the other.
template <typename Float>
void pull_back_cholesky(const Float* factor, const Float* cotangent, Index size, bool upper,
                        Float* result, Threads& threads);

}  // namespace systole::detail::kernels
