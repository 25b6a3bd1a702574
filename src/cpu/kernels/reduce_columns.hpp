// The sum, maximum or minimum of each column. XLA would go through the rows once for each column.
#pragma once

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/reduce_rows.hpp"

namespace systole::detail::kernels {

/// (x [batch, rows, columns]) -> (its `SumOf` [batch, columns]), for f32, f64 or bf16, with the
/// setting (a `Reducer`)
constexpr const char* kReduceColumns = "systole_reduce_columns";

template <typename Element>
struct ColumnReduction {
  Reducer how;
  Index batch, rows, columns;
  const Element* x;
};

/// A NaN wins. The rows are combined in a tree that depends only on the sizes.
template <typename Element>
void reduce_columns(const ColumnReduction<Element>& call, SumOf<Element>* result, Threads& threads);

/// `matrix` is dense.
template <typename Float>
void column_sums(InputOf<Float> matrix, Index rows, Float* sums, Threads& threads) {
  reduce_columns<Float>({Reducer::sum, 1, rows, matrix.stride, matrix.data}, sums, threads);
}

}  // namespace systole::detail::kernels
