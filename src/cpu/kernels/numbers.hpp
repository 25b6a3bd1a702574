// In the kernels of linear algebra, `Number` is float, double, or the `std::complex` of either.
#pragma once

#include <complex>

#include "cpu/kernels/transpose.hpp"

namespace systole::detail::kernels {

template <typename Number>
using RealOf = decltype(std::real(Number()));

/// How many reals a number has.
template <typename Number>
constexpr Index kPartsOf = std::is_floating_point_v<Number> ? 1 : 2;

/// The cost of a multiply-add, in those of floats.
template <typename Number>
constexpr Index kWeightOf = kPartsOf<Number> * kLine / kLineOf<Number>;

template <typename Number>
Number conjugate(Number x) {
  if constexpr (kPartsOf<Number> == 2) x.imag(-x.imag());
  return x;
}

/// |real| + |imag|
template <typename Number>
RealOf<Number> rough_size(Number x) {
  if constexpr (kPartsOf<Number> == 2) {
    return std::abs(x.real()) + std::abs(x.imag());
  } else {
    return std::abs(x);
  }
}

/// The same elements as reals, with a complex number's parts side by side.
template <typename Number>
auto parts_of(Matrix<Number> matrix) {
  using Plain = std::remove_const_t<Number>;
  using Real = std::conditional_t<std::is_const_v<Number>, const RealOf<Plain>, RealOf<Plain>>;
  return Matrix<Real>{reinterpret_cast<Real*>(matrix.data), matrix.stride * kPartsOf<Plain>};
}

/// [rows, columns] -> [columns, rows]
template <typename Number>
void copy_transposed(InputOf<Number> source, Index rows, Index columns, Matrix<Number> result) {
  if constexpr (kPartsOf<Number> == 1) {
    transpose(source, rows, columns, result);
  } else {
    for (Index band = 0; band < rows; band += kLineOf<Number>) {
      const Index end = std::min(rows, band + kLineOf<Number>);
      for (Index j = 0; j < columns; ++j) {
        for (Index i = band; i < end; ++i) result.row(j)[i] = source.row(i)[j];
      }
    }
  }
}

/// A matrix as it stands in a formula.
template <typename Number>
struct Oriented {
  InputOf<Number> stored;
  bool is_transposed = false, is_conjugated = false;

  Oriented from(Index row, Index column) const {
    return {is_transposed ? stored.from(column, row) : stored.from(row, column), is_transposed,
            is_conjugated};
  }
  Number at(Index row, Index column) const {
    const Number x = *from(row, column).stored.data;
    return is_conjugated ? conjugate(x) : x;
  }
};

}  // namespace systole::detail::kernels
