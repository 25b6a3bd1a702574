#include "cpu/kernels/transpose.hpp"

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/transpose.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Sorting the even elements before the odd ones moves one bit of the column into the row.
template <Index Side, Index Sorted = 1, typename Tag, typename Float>
HWY_INLINE void store_transposed(Tag tag, const hn::Vec<Tag> (&rows)[Side], Matrix<Float> result) {
  if constexpr (Sorted == Side) {
#pragma GCC unroll 16
    for (Index i = 0; i < Side; ++i) hn::StoreU(rows[i], tag, result.row(i));
  } else {
    hn::Vec<Tag> next[Side];
#pragma GCC unroll 16
    for (Index i = 0; i < Side; i += 2) {
      next[i / 2] = ConcatEven(tag, rows[i + 1], rows[i]);
      next[(Side + i) / 2] = ConcatOdd(tag, rows[i + 1], rows[i]);
    }
    store_transposed<Side, 2 * Sorted>(tag, next, result);
  }
}

/// In the largest squares that fit, of which the last ones overlap those before.
template <typename Float, Index Side>
void transpose_squares(InputOf<Float> source, Index rows, Index columns, Matrix<Float> result) {
  if constexpr (Side > 1) {
    if (std::min(rows, columns) < Side)
      return transpose_squares<Float, (Side > 4 ? Side / 2 : 1)>(source, rows, columns, result);
  }
  const hn::CappedTag<Float, Side> tag;
  // A band of rows fills whole cache lines of the result.
  for (Index band = 0; band < rows; band += kLineOf<Float>) {
    for (Index across = 0; across < columns; across += Side) {
      for (Index down = band; down < std::min(band + kLineOf<Float>, rows); down += Side) {
        const Index row = std::min(down, rows - Side), column = std::min(across, columns - Side);
        decltype(hn::Zero(tag)) square[Side];
#pragma GCC unroll 16
        for (Index i = 0; i < Side; ++i) square[i] = hn::LoadU(tag, source.row(row + i) + column);
        store_transposed<Side>(tag, square, result.from(column, row));
      }
    }
  }
}

void transpose_halves(InputOf<std::uint16_t> source, Index rows, Index columns,
                      Matrix<std::uint16_t> result) {
  transpose_squares<std::uint16_t, hn::MaxLanes(hn::CappedTag<std::uint16_t, 16>())>(
      source, rows, columns, result);
}

void transpose_floats(InputOf<float> source, Index rows, Index columns, Matrix<float> result) {
  transpose_squares<float, hn::MaxLanes(hn::CappedTag<float, kLineOf<float>>())>(source, rows,
                                                                                 columns, result);
}

void transpose_doubles(InputOf<double> source, Index rows, Index columns, Matrix<double> result) {
  transpose_squares<double, hn::MaxLanes(hn::CappedTag<double, kLineOf<double>>())>(
      source, rows, columns, result);
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

HWY_EXPORT(transpose_halves);
void transpose(InputOf<std::uint16_t> source, Index rows, Index columns,
               Matrix<std::uint16_t> result) {
  HWY_DYNAMIC_DISPATCH(transpose_halves)(source, rows, columns, result);
}

HWY_EXPORT(transpose_floats);
void transpose(Input source, Index rows, Index columns, Output result) {
  HWY_DYNAMIC_DISPATCH(transpose_floats)(source, rows, columns, result);
}

HWY_EXPORT(transpose_doubles);
void transpose(InputOf<double> source, Index rows, Index columns, Matrix<double> result) {
  HWY_DYNAMIC_DISPATCH(transpose_doubles)(source, rows, columns, result);
}

}  // namespace systole::detail::kernels
#endif
