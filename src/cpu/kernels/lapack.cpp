#include "cpu/kernels/lapack.hpp"

#include <limits>
#include <memory>
#include <new>
#include <tuple>
#include <utility>
#include <vector>

#include "cpu/kernels/openblas.hpp"

#define LAPACK_COMPLEX_CUSTOM
using lapack_complex_float = std::complex<float>;
using lapack_complex_double = std::complex<double>;
#include <lapacke.h>

#define SYSTOLE_LAPACKE(name) \
  reinterpret_cast<decltype(&scipy_LAPACKE_##name)>(openblas_function("scipy_LAPACKE_" #name))

/// The routine for `Number`, from its names for real and for complex matrices.
#define SYSTOLE_ROUTINE(real, complex)                                                            \
  std::get<2 * (kPartsOf<Number> - 1) + std::is_same_v<RealOf<Number>, double>>(                  \
      std::tuple(SYSTOLE_LAPACKE(s##real), SYSTOLE_LAPACKE(d##real), SYSTOLE_LAPACKE(c##complex), \
                 SYSTOLE_LAPACKE(z##complex)))

namespace systole::detail::kernels {
namespace {

/// Whether a routine converged.
bool converged(int status) {
  if (status == LAPACK_WORK_MEMORY_ERROR) throw std::bad_alloc();
  return status == 0;
}

template <typename Number>
void fill_with_nan(Number* x, Index count) {
  using Real = RealOf<Number>;
  if (x == nullptr) return;
  std::fill_n(reinterpret_cast<Real*>(x), kPartsOf<Number> * count,
              std::numeric_limits<Real>::quiet_NaN());
}

/// The largest part of any element, or infinity if one is not finite.
template <typename Number>
RealOf<Number> largest_part(const Number* x, Index count) {
  using Real = RealOf<Number>;
  const auto* parts = reinterpret_cast<const Real*>(x);
  Real largest = 0;
  for (Index i = 0; i < kPartsOf<Number> * count; ++i) {
    if (std::abs(parts[i]) <= largest) [[likely]]
      continue;
    if (std::isnan(parts[i])) return std::numeric_limits<Real>::infinity();
    largest = std::abs(parts[i]);
  }
  return largest;
}

/// A power of two near `size`. It and its reciprocal are normal.
template <typename Real>
Real unit_near(Real size) {
  constexpr int kLeast = std::numeric_limits<Real>::min_exponent - 1;
  if (size == 0 || std::isinf(size)) return 1;
  return std::ldexp(Real{1}, std::clamp(std::ilogb(size), kLeast, -kLeast));
}

/// A matrix as LAPACK wants it.
template <typename Number>
class ColumnMajor {
 public:
  ColumnMajor(Index row_count, Index column_count)
      : rows(static_cast<int>(row_count)),
        columns(static_cast<int>(column_count)),
        // Columns that are a multiple of 512 bytes apart would share a few sets of the cache.
        stride(rows + (rows % (8 * kLineOf<Number>) == 0 ? static_cast<int>(kLineOf<Number>) : 0)),
        parts_(std::make_unique_for_overwrite<RealOf<Number>[]>(
            kPartsOf<Number> * stride * column_count + kLine)) {}

  /// Fills its first columns from a row-major matrix.
  void read(const Number* a, Index count) {
    copy_transposed<Number>({a, count}, rows, count, {column(0), stride});
  }
  void write(Number* a, Index count) const {
    copy_transposed<Number>({column(0), stride}, count, rows, {a, count});
  }

  /// Aligned, because OpenBLAS's order of summation may depend on the address.
  Number* column(Index j) const {
    return reinterpret_cast<Number*>(align_to_line(parts_.get())) + j * stride;
  }
  void scale(Index j, RealOf<Number> factor) {
    for (Number *x = column(j), *end = x + rows; x != end; ++x) *x *= factor;
  }

  int rows, columns, stride;

 private:
  std::unique_ptr<RealOf<Number>[]> parts_;
};

/// Whether sizes differ so much that bidiagonalisation would lose many digits of the small singular
/// values. Zeros do not count.
template <typename Real>
bool are_graded(const std::vector<Real>& sizes) {
  constexpr Real kMostRatio = std::is_same_v<Real, float> ? 0x1p12 : 0x1p20;
  const Real least = std::ranges::max(sizes) / kMostRatio;
  return std::ranges::any_of(sizes, [&](Real size) { return size > 0 && size < least; });
}

/// The SVD of a finite matrix, divided by `unit`.
template <typename Number>
struct ScaledSvd {
  using Real = RealOf<Number>;

  bool by_bidiagonal() const {
    static const auto gesdd = SYSTOLE_ROUTINE(gesdd, gesdd);
    const ColumnMajor<Number> x = scaled();
    const ColumnMajor<Number> left(rows, u ? columns : 0), right(columns, u ? columns : 0);
    if (!converged(gesdd(LAPACK_COL_MAJOR, u ? 'S' : 'N', x.rows, x.columns, x.column(0), x.stride,
                         values, left.column(0), left.stride, right.column(0), right.stride)))
      return false;
    if (u == nullptr) return true;
    left.write(u, columns);
    right.write(vh, columns);
    return true;
  }

  bool by_jacobi(bool sorts_rows) const {
    static const auto gejsv = SYSTOLE_ROUTINE(gejsv_work, gejsv_work);
    const ColumnMajor<Number> x = scaled();
    const ColumnMajor<Number> left(rows, u ? columns : 0), right(columns, u ? columns : 0);
    // LAPACKE's own workspace is too small for some complex matrices. This is above the sizes that
    // LAPACK documents, with room for its blocks of reflections.
    constexpr Index kBlock = 64;
    const Index size = 2 * rows + 2 * columns * columns + kBlock * (columns + 2 * kBlock);
    if (!std::in_range<int>(size)) return false;
    std::vector<Number> work(size);
    std::vector<Real> real_work(2 * rows + columns + kBlock);
    std::vector<int> orders(rows + 3 * columns + kBlock);
    const auto solve = [&](auto... workspace) {
      return converged(gejsv(LAPACK_COL_MAJOR, sorts_rows ? 'F' : 'C', u ? 'U' : 'N', u ? 'V' : 'N',
                             'R', 'N', 'N', x.rows, x.columns, x.column(0), x.stride, values,
                             left.column(0), left.stride, right.column(0), right.stride,
                             work.data(), static_cast<int>(size), workspace..., orders.data()));
    };
    if constexpr (kPartsOf<Number> == 2) {
      if (!solve(real_work.data(), static_cast<int>(real_work.size()))) return false;
    } else {
      if (!solve()) return false;
    }
    if (u == nullptr) return true;
    left.write(u, columns);
    for (Index j = 0; j < columns; ++j)
      std::transform(right.column(j), right.column(j) + columns, vh + j * columns,
                     conjugate<Number>);
    return true;
  }

  ColumnMajor<Number> scaled() const {
    ColumnMajor<Number> x(rows, columns);
    x.read(a, columns);
    for (Index j = 0; j < columns; ++j) x.scale(j, 1 / unit);
    return x;
  }

  const Number* a;
  Index rows, columns;
  Real unit;
  Real* values;
  Number *u, *vh;
};

/// For a real matrix, LAPACK gives a pair of conjugate vectors as a real and an imaginary column.
template <typename Real>
void write_pairs(const ColumnMajor<Real>& columns, const std::complex<Real>* values,
                 Matrix<std::complex<Real>> vectors) {
  for (Index j = 0; j < columns.columns; ++j) {
    const Real* own = columns.column(j);
    const bool is_pair = values[j].imag() != 0;
    for (Index i = 0; i < columns.rows; ++i) {
      vectors.row(i)[j] = {own[i], is_pair ? own[i + columns.stride] : 0};
      if (is_pair) vectors.row(i)[j + 1] = std::conj(vectors.row(i)[j]);
    }
    if (is_pair) ++j;
  }
}

}  // namespace

// Each column is scaled, so that its reflection cannot overflow.
template <typename Number>
void LapackOf<Number>::qr(const Number* a, Index rows, Index columns, Index inner, Number* q,
                          Number* r) {
  static const auto geqrf = SYSTOLE_ROUTINE(geqrf, geqrf);
  static const auto orgqr = SYSTOLE_ROUTINE(orgqr, ungqr);
  ColumnMajor<Number> x(rows, std::max(columns, inner));
  x.read(a, columns);
  std::vector<Real> units(columns);
  for (Index j = 0; j < columns; ++j) {
    units[j] = unit_near(largest_part(x.column(j), rows));
    x.scale(j, 1 / units[j]);
  }
  const auto steps = static_cast<int>(std::min(rows, columns));
  std::vector<Number> taus(steps);
  converged(geqrf(LAPACK_COL_MAJOR, x.rows, static_cast<int>(columns), x.column(0), x.stride,
                  taus.data()));
  copy_transposed<Number>({x.column(0), x.stride}, columns, steps, {r, columns});
  for (Index i = 0; i < inner; ++i) {
    Number* row = r + i * columns;
    std::fill_n(row, std::min(i, columns), Number(0));
    for (Index j = i; j < columns; ++j) row[j] *= units[j];
  }
  converged(orgqr(LAPACK_COL_MAJOR, x.rows, static_cast<int>(inner), steps, x.column(0), x.stride,
                  taus.data()));
  x.write(q, inner);
}

template <typename Number>
void LapackOf<Number>::eigh(const Number* a, Index size, Real* values, Number* vectors) {
  static const auto syevd = SYSTOLE_ROUTINE(syevd, heevd);
  ColumnMajor<Number> x(size, size);
  x.read(a, size);
  if (std::isinf(largest_part(a, size * size)) ||
      !converged(syevd(LAPACK_COL_MAJOR, vectors ? 'V' : 'N', 'L', x.rows, x.column(0), x.stride,
                       values))) {
    fill_with_nan(values, size);
    fill_with_nan(vectors, size * size);
  } else if (vectors != nullptr) {
    x.write(vectors, size);
  }
}

template <typename Number>
void LapackOf<Number>::svd(const Number* a, Index rows, Index columns, Real* values, Number* u,
                           Number* vh) {
  std::vector<Real> of_rows(rows), of_columns(columns);
  for (Index i = 0; i < rows; ++i) {
    const Number* row = a + i * columns;
    of_rows[i] = largest_part(row, columns);
    for (Index j = 0; j < columns; ++j) of_columns[j] = std::max(of_columns[j], rough_size(row[j]));
  }
  const Real size = std::ranges::max(of_rows);
  const ScaledSvd<Number> scaled{a, rows, columns, unit_near(size), values, u, vh};
  // LAPACK sorts the rows in quadratic time, which must not exceed that of the rest.
  const bool sorts_rows = rows <= columns * columns;
  const bool is_graded = are_graded(of_columns) || (sorts_rows && are_graded(of_rows));
  if (std::isfinite(size) &&
      ((!is_graded && scaled.by_bidiagonal()) || scaled.by_jacobi(sorts_rows))) {
    for (Index j = 0; j < columns; ++j) values[j] *= scaled.unit;
    return;
  }
  fill_with_nan(values, columns);
  fill_with_nan(u, rows * columns);
  fill_with_nan(vh, columns * columns);
}

template <typename Number>
void LapackOf<Number>::eig(const Number* a, Index size, Complex* values, Complex* vectors) {
  static const auto geev = SYSTOLE_ROUTINE(geev, geev);
  ColumnMajor<Number> x(size, size);
  const ColumnMajor<Number> right(size, vectors ? size : 0);
  x.read(a, size);
  const auto solve = [&](auto*... parts) {
    return std::isfinite(largest_part(a, size * size)) &&
           converged(geev(LAPACK_COL_MAJOR, 'N', vectors ? 'V' : 'N', x.rows, x.column(0), x.stride,
                          parts..., nullptr, 1, right.column(0), right.stride));
  };
  if constexpr (kPartsOf<Number> == 2) {
    if (solve(values)) {
      if (vectors != nullptr) right.write(vectors, size);
      return;
    }
  } else {
    std::vector<Real> real(size), imaginary(size);
    if (solve(real.data(), imaginary.data())) {
      for (Index j = 0; j < size; ++j) values[j] = {real[j], imaginary[j]};
      if (vectors != nullptr) write_pairs(right, values, {vectors, size});
      return;
    }
  }
  fill_with_nan(values, size);
  fill_with_nan(vectors, size * size);
}

template struct LapackOf<float>;
template struct LapackOf<double>;
template struct LapackOf<std::complex<float>>;
template struct LapackOf<std::complex<double>>;

}  // namespace systole::detail::kernels
