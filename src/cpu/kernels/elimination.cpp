#include "cpu/kernels/elimination.hpp"

#include <array>
#include <limits>
#include <memory>
#include <numeric>

#include "cpu/kernels/block_update.hpp"
#include "cpu/kernels/row_update.hpp"

namespace systole::detail::kernels {
namespace {

/// Up to so many rows go one at a time.
constexpr Index kLeafRows = 32;
/// A panel of LU has all the matrix's rows, and should still fit in a cache.
constexpr Index kLeafColumns = 16;

/// About half, in whole vectors.
Index first_half(Index size) { return round_up(size / 2, kLeafColumns); }

/// Calls `visit(rows)` for bands that cover a matrix, which is only to be copied or filled.
template <typename Number, typename Visit>
void for_each_band(Index rows, Index columns, Threads& threads, const Visit& visit) {
  if (rows <= kLeafRows) return visit(Range{0, rows});
  const Index bands = divide_up(rows, kLeafRows);
  const Index work = kCostOfReading * kWeightOf<Number> * rows * columns / 2;
  const Index tasks = fine_task_count(threads, work, bands);
  parallel_for(threads, tasks, [&](Index task) {
    for (Index band = task; band < bands; band += tasks)
      visit(Range{band * kLeafRows, std::min(rows, (band + 1) * kLeafRows)});
  });
}

template <typename Number>
void substitute_by_rows(const TriangularSystem<Number>& system, Matrix<Number> x, Index columns) {
  constexpr Index kStrip = 8 * kLineOf<Number>;
  for (Index column = 0; column < columns; column += kStrip) {
    for (Index known = 0; known < system.size; ++known) {
      const Index i = system.is_lower ? known : system.size - 1 - known;
      const Index first = system.is_lower || known == 0 ? 0 : i + 1;
      update_row(RowUpdate<Number>{known, std::min(kStrip, columns - column),
                                   system.matrix.from(i, first), x.from(first, column),
                                   x.row(i) + column,
                                   system.has_unit_diagonal ? Number(1) : system.matrix.at(i, i)});
    }
  }
}

template <typename Number>
void substitute_by_halves(const TriangularSystem<Number>& system, Matrix<Number> x, Index columns,
                          Threads& threads) {
  if (system.size <= kLeafRows) return substitute_by_rows(system, x, columns);
  const auto solve = [&](Range rows) {
    substitute_by_halves<Number>({rows.size(), system.matrix.from(rows.begin, rows.begin),
                                  system.is_lower, system.has_unit_diagonal},
                                 x.from(rows.begin, 0), columns, threads);
  };
  Range early{0, first_half(system.size)}, late{early.end, system.size};
  if (!system.is_lower) std::swap(early, late);
  solve(early);
  update_block<Number>(
      {late.size(), early.size(), columns, system.matrix.from(late.begin, early.begin),
       Oriented<Number>{x.from(early.begin, 0)}, x.from(late.begin, 0)},
      threads);
  solve(late);
}

/// Puts a triangle of `source` in the upper one of `result`, and anything in the rest.
template <typename Number>
void copy_as_upper(InputOf<Number> source, Index size, bool is_upper, Matrix<Number> result,
                   Threads& threads) {
  for_each_band<Number>(size, size, threads, [&](Range rows) {
    const Index first = rows.begin;
    if (is_upper) {
      std::copy_n(source.row(first), rows.size() * size, result.row(first));
      return;
    }
    copy_transposed<Number>(source.from(first, first), size - first, rows.size(),
                            result.from(first, first));
  });
}

/// Replaces the upper triangle of a = u^H u with u, and spoils the rest. An element that is not
/// finite reaches a later pivot, so only those are checked.
template <typename Number>
bool factor_upper(Matrix<Number> a, Index size, Threads& threads) {
  const Oriented<Number> adjoint{a, true, true};
  if (size <= kLeafRows) {
    for (Index i = 0; i < size; ++i) {
      RealOf<Number> pivot = std::real(a.row(i)[i]);
      for (Index k = 0; k < i; ++k) pivot -= std::norm(a.row(k)[i]);
      if (pivot <= 0 || !std::isfinite(pivot)) return false;
      a.row(i)[i] = std::sqrt(pivot);
      update_row(RowUpdate<Number>{i, size - i - 1, adjoint.from(i, 0), a.from(0, i + 1),
                                   a.row(i) + i + 1, a.row(i)[i]});
    }
    return true;
  }
  const Index half = first_half(size), rest = size - half;
  if (!factor_upper(a, half, threads)) return false;
  EliminationOf<Number>::substitute({half, adjoint, true, false}, a.from(0, half), rest, threads);
  update_block<Number>({rest, half, rest, adjoint.from(half, 0), Oriented<Number>{a.from(0, half)},
                        a.from(half, half), true},
                       threads);
  return factor_upper(a.from(half, half), rest, threads);
}

/// For the rows of a leaf: u^-1 m u^-T, where the symmetric m has the lower triangle of u g^T.
template <typename Float>
void pull_back_leaf(const Oriented<Float>& u, Matrix<Float> g, Index size) {
  std::array<Float, kLeafRows * kLeafRows> room;
  const Matrix<Float> m{room.data(), size};
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) {
      Float sum = 0;
      for (Index k = i; k < size; ++k) sum += u.at(i, k) * g.row(j)[k];
      m.row(i)[j] = m.row(j)[i] = sum;
    }
  }
  substitute_by_rows<Float>({size, u, false, false}, m, size);
  copy_transposed<Float>(m, size, size, g);
  substitute_by_rows<Float>({size, u, false, false}, g, size);
}

/// Takes the steps of `factor_upper` backwards (Murray, 2016). `g` comes with the cotangent of u in
/// its upper triangle, and leaves as twice the symmetric cotangent of u^T u.
template <typename Float>
void pull_back_upper(const Oriented<Float>& u, Matrix<Float> g, Index size, Threads& threads) {
  if (size <= kLeafRows) return pull_back_leaf(u, g, size);
  const Index half = first_half(size), rest = size - half;
  const Matrix<Float> corner = g.from(0, half);
  pull_back_upper(u.from(half, half), g.from(half, half), rest, threads);
  update_block<Float>(
      {half, rest, rest, u.from(0, half), Oriented<Float>{g.from(half, half)}, corner}, threads);
  EliminationOf<Float>::substitute({half, u, false, false}, corner, rest, threads);
  copy_transposed<Float>(corner, half, rest, g.from(half, 0));
  update_block<Float>(
      {half, rest, half, u.from(0, half), Oriented<Float>{g.from(half, 0)}, g, true}, threads);
  pull_back_upper(u, g, half, threads);
}

/// Replaces a matrix with u, and the multipliers below its diagonal.
template <typename Number>
class PivotedElimination {
 public:
  PivotedElimination(Matrix<Number> a, Index rows, std::int32_t* permutation, Threads& threads)
      : a_(a),
        rows_(rows),
        permutation_(permutation),
        threads_(threads),
        // The extra line keeps the panel's rows from sharing sets of the cache.
        stride_(round_up(rows, kLineOf<Number>) + kLineOf<Number>),
        room_(std::make_unique_for_overwrite<RealOf<Number>[]>(std::min(kLeafColumns, a.stride) *
                                                               stride_ * kPartsOf<Number>)) {}

  void run() {
    std::iota(permutation_, permutation_ + rows_, 0);
    const Index steps = std::min(rows_, a_.stride);
    factor({0, steps});
    if (steps < a_.stride) finish_rows({0, steps}, {steps, a_.stride});
  }

 private:
  void factor(Range columns) {
    if (columns.size() <= kLeafColumns) return factor_panel(columns);
    const Index middle = columns.begin + first_half(columns.size());
    const Range left{columns.begin, middle}, right{middle, columns.end};
    factor(left);
    finish_rows(left, right);
    update_block<Number>(
        {rows_ - middle, left.size(), right.size(), Oriented<Number>{a_.from(middle, left.begin)},
         Oriented<Number>{a_.from(left.begin, middle)}, a_.from(middle, middle)},
        threads_);
    factor(right);
  }

  void finish_rows(Range rows, Range columns) {
    EliminationOf<Number>::substitute(
        {rows.size(), Oriented<Number>{a_.from(rows.begin, rows.begin)}, true, true},
        a_.from(rows.begin, columns.begin), columns.size(), threads_);
  }

  /// It works on the panel's transpose, so that vectors run down the columns.
  void factor_panel(Range columns) {
    const Index first = columns.begin, width = columns.size(), height = rows_ - first;
    const Matrix<Number> panel{reinterpret_cast<Number*>(room_.get()), stride_};
    copy_transposed<Number>(a_.from(first, first), height, width, panel);
    for (Index j = 0; j < width; ++j) {
      Number* column = panel.row(j);
      for (Index k = 0; k < j; ++k) {
        for (Index i = k + 1; i < j; ++i) column[i] -= panel.row(k)[i] * column[k];
      }
      update_row(RowUpdate<Number>{j, height - j, {{column}}, panel.from(0, j), column + j});
      const Index best = j + largest(column + j, height - j);
      if (best != j) {
        for (Index k = 0; k < width; ++k) std::swap(panel.row(k)[j], panel.row(k)[best]);
        swap_rows(first + j, first + best, columns);
      }
      // A pivot of zero has only zeros below it.
      if (column[j] != Number(0))
        update_row(
            RowUpdate<Number>{0, height - j - 1, {{column}}, panel, column + j + 1, column[j]});
    }
    copy_transposed<Number>(panel, width, height, a_.from(first, first));
  }

  static Index largest(const Number* x, Index count) {
    Index best = 0;
    RealOf<Number> size = rough_size(x[0]);
    for (Index i = 1; i < count; ++i) {
      if (rough_size(x[i]) > size) [[unlikely]] {
        best = i;
        size = rough_size(x[i]);
      }
    }
    return best;
  }

  void swap_rows(Index i, Index j, Range except) {
    std::swap(permutation_[i], permutation_[j]);
    for (const Range columns : {Range{0, except.begin}, Range{except.end, a_.stride}}) {
      // Unlike `swap_ranges`, `copy_n` has the widest vectors that the machine has.
      for (Index column = columns.begin; column < columns.end; column += std::ssize(held_)) {
        const Index width = std::min(std::ssize(held_), columns.end - column);
        std::copy_n(a_.row(i) + column, width, held_.data());
        std::copy_n(a_.row(j) + column, width, a_.row(i) + column);
        std::copy_n(held_.data(), width, a_.row(j) + column);
      }
    }
  }

  Matrix<Number> a_;
  Index rows_;
  std::int32_t* permutation_;
  Threads& threads_;
  Index stride_;
  std::unique_ptr<RealOf<Number>[]> room_;
  std::array<Number, 16 * kLineOf<Number>> held_;
};

}  // namespace

template <typename Number>
void EliminationOf<Number>::substitute(const TriangularSystem<Number>& system, Matrix<Number> x,
                                       Index columns, Threads& threads) {
  constexpr Index kUnit = 4 * kLineOf<Number>;
  const Index work = kWeightOf<Number> * system.size * system.size * columns / 2;
  const Index tasks = task_count(threads, work, columns / kUnit);
  if (tasks == 1) return substitute_by_halves(system, x, columns, threads);
  share_threads(threads, tasks, [&](Index task, Threads& helpers) {
    const Range own = share(columns, task, tasks, kLineOf<Number>);
    substitute_by_halves(system, x.from(0, own.begin), own.size(), helpers);
  });
}

// The transpose of the lower factor is the upper factor of the transpose.
template <typename Number>
void EliminationOf<Number>::cholesky(const Number* a, Index size, bool upper, Number* factor,
                                     Threads& threads) {
  const Matrix<Number> result{factor, size};
  copy_as_upper<Number>({a, size}, size, upper, result, threads);
  if (!factor_upper(result, size, threads))
    std::fill_n(factor, size * size, Number(std::numeric_limits<RealOf<Number>>::quiet_NaN()));
  for_each_band<Number>(size, size, threads, [&](Range rows) {
    if (!upper && rows.end < size) {
      copy_transposed<Number>(result.from(rows.begin, rows.end), rows.size(), size - rows.end,
                              result.from(rows.end, rows.begin));
    }
    for (Index i = rows.begin; i < rows.end; ++i) {
      if (upper) {
        std::fill_n(result.row(i), i, Number(0));
        continue;
      }
      for (Index j = i + 1; j < rows.end; ++j) result.row(j)[i] = result.row(i)[j];
      std::fill_n(result.row(i) + i + 1, size - i - 1, Number(0));
    }
  });
}

// It works in whichever factor has the matrix's shape.
template <typename Number>
void EliminationOf<Number>::lu(const Number* a, Index rows, Index columns,
                               std::int32_t* permutation, Number* l, Number* u, Threads& threads) {
  const Index steps = std::min(rows, columns);
  const Matrix<Number> lower{l, steps}, upper{u, columns}, both = rows < columns ? upper : lower;
  for_each_band<Number>(rows, columns, threads, [&](Range own) {
    std::copy_n(a + own.begin * columns, own.size() * columns, both.row(own.begin));
  });
  PivotedElimination<Number>(both, rows, permutation, threads).run();
  for_each_band<Number>(steps, columns, threads, [&](Range own) {
    for (Index i = own.begin; i < own.end; ++i) {
      if (rows < columns) {
        std::copy_n(both.row(i), i, lower.row(i));
      } else {
        std::copy_n(both.row(i) + i, columns - i, upper.row(i) + i);
      }
      std::fill_n(upper.row(i), i, Number(0));
      lower.row(i)[i] = 1;
      std::fill_n(lower.row(i) + i + 1, steps - i - 1, Number(0));
    }
  });
}

template <typename Float>
void pull_back_cholesky(const Float* factor, const Float* cotangent, Index size, bool upper,
                        Float* result, Threads& threads) {
  const Matrix<Float> g{result, size};
  copy_as_upper<Float>({cotangent, size}, size, upper, g, threads);
  pull_back_upper<Float>({{factor, size}, !upper}, g, size, threads);
  for_each_band<Float>(size, size, threads, [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      g.row(i)[i] /= 2;
      std::fill_n(g.row(i) + (upper ? 0 : i + 1), upper ? i : size - i - 1, Float{0});
    }
  });
}

template void pull_back_cholesky(const float*, const float*, Index, bool, float*, Threads&);
template void pull_back_cholesky(const double*, const double*, Index, bool, double*, Threads&);
template struct EliminationOf<float>;
template struct EliminationOf<double>;
template struct EliminationOf<std::complex<float>>;
template struct EliminationOf<std::complex<double>>;

}  // namespace systole::detail::kernels
