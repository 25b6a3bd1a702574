#include "cpu/kernels/small_matmul.hpp"

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/small_matmul.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
constexpr Index kMostLanes = hn::MaxLanes(hn::ScalableTag<T>());
constexpr Index kTallest = 8;

/// Products of one shape at even distances. A tile's code runs for them all before the next one's
/// does, so that choosing it costs little.
template <typename T>
struct Series {
  Index count, depth, columns;
  const T *left, *right;
  T* result;
  Index left_row, left_column;  // the strides of `left`
  Index next_left, next_right, next_result;
};

template <typename V>
HWY_INLINE V add_product(V x, V y, V sum) {
  if constexpr (std::is_floating_point_v<hn::TFromV<V>>) {
    return hn::MulAdd(x, y, sum);
  } else {
    return hn::Add(hn::Mul(x, y), sum);
  }
}

template <Index Rows, Index Lanes, typename T>
HWY_NOINLINE void multiply_tiles(const Series<T>& series, Index row, Index column) {
  const hn::CappedTag<T, Lanes> tag;
  const Series<T> all = series;
  for (Index i = 0; i < all.count; ++i) {
    const T* left = all.left + i * all.next_left + row * all.left_row;
    const T* right = all.right + i * all.next_right + column;
    decltype(hn::Zero(tag)) sums[Rows];
#pragma GCC unroll 8
    for (Index r = 0; r < Rows; ++r) sums[r] = hn::Zero(tag);
    for (Index k = 0; k < all.depth; ++k, left += all.left_column, right += all.columns) {
      const auto terms = hn::LoadU(tag, right);
#pragma GCC unroll 8
      for (Index r = 0; r < Rows; ++r)
        sums[r] = add_product(hn::Set(tag, left[r * all.left_row]), terms, sums[r]);
    }
    T* result = all.result + i * all.next_result + row * all.columns + column;
#pragma GCC unroll 8
    for (Index r = 0; r < Rows; ++r) hn::StoreU(sums[r], tag, result + r * all.columns);
  }
}

/// The columns from `column` on, in ever narrower vectors.
template <Index Rows, Index Lanes, typename T>
void multiply_rows(const Series<T>& series, Index row, Index column = 0) {
  for (; column + Lanes <= series.columns; column += Lanes)
    multiply_tiles<Rows, Lanes>(series, row, column);
  if constexpr (Lanes > 1) multiply_rows<Rows, Lanes / 2>(series, row, column);
}

template <typename T>
void multiply_series(const Series<T>& series, Index rows) {
  Index row = 0;
  for (; row + kTallest <= rows; row += kTallest)
    multiply_rows<kTallest, kMostLanes<T>>(series, row);
  for (; row + 4 <= rows; row += 4) multiply_rows<4, kMostLanes<T>>(series, row);
  if (rows - row == 3) multiply_rows<3, kMostLanes<T>>(series, row);
  if (rows - row == 2) multiply_rows<2, kMostLanes<T>>(series, row);
  if (rows - row == 1) multiply_rows<1, kMostLanes<T>>(series, row);
}

template <typename T>
HWY_INLINE T inner_product(const T* x, const T* y, Index depth) {
  const hn::ScalableTag<T> tag;
  auto sums = hn::Zero(tag);
  Index k = 0;
  for (; k + kMostLanes<T> <= depth; k += kMostLanes<T>)
    sums = add_product(hn::LoadU(tag, x + k), hn::LoadU(tag, y + k), sums);
  T sum = hn::GetLane(hn::SumOfLanes(tag, sums));
  for (; k < depth; ++k) sum += x[k] * y[k];
  return sum;
}

/// `rows` counts through the whole batch.
template <typename T>
void multiply_range(const SmallMatmul& call, Range rows, T* result) {
  // So many elements stay in the first cache while the tiles pass.
  constexpr Index kNear = 4096;
  const Index height = call.rows, depth = call.depth, columns = call.columns;
  for (Index member = rows.begin / height, row = rows.begin % height, at = rows.begin;
       at < rows.end;) {
    const Index left_row = call.left_is_transposed ? 1 : depth;
    Series<T> series = {1,
                        depth,
                        columns,
                        static_cast<const T*>(call.left) + member * height * depth + row * left_row,
                        static_cast<const T*>(call.right) + member * depth * columns,
                        result + at * columns,
                        left_row,
                        call.left_is_transposed ? height : 1,
                        height * depth,
                        depth * columns,
                        height * columns};
    Index each = std::min(height - row, rows.end - at);
    if (call.right_is_transposed) {
      for (Index i = 0; i < each; ++i) {
        for (Index j = 0; j < columns; ++j) {
          series.result[i * columns + j] =
              inner_product(series.left + i * depth, series.right + j * depth, depth);
        }
      }
    } else if (each == height && height * (depth + columns) <= kNear) {
      const Index fitting = kNear / (height * (depth + columns) + depth * columns);
      series.count = std::clamp<Index>(fitting, 1, (rows.end - at) / height);
      multiply_series(series, height);
      at += (series.count - 1) * height;
      member += series.count - 1;
    } else if (each >= kTallest) {
      series.count = std::clamp<Index>(kNear / (kTallest * (depth + columns)), 1, each / kTallest);
      series.next_left = kTallest * left_row;
      series.next_right = 0;
      series.next_result = kTallest * columns;
      multiply_series(series, kTallest);
      each = series.count * kTallest;
    } else {
      multiply_series(series, each);
    }
    at += each;
    row += each;
    if (row < height) continue;
    row = 0;
    ++member;
  }
}

/// Integers are unsigned here, so that they wrap.
void multiply_any_range(const SmallMatmul& call, Range rows, void* result) {
  if (call.dtype == f32) return multiply_range(call, rows, static_cast<float*>(result));
  if (call.dtype == f64) return multiply_range(call, rows, static_cast<double*>(result));
  if (call.dtype == i32 || call.dtype == u32)
    return multiply_range(call, rows, static_cast<std::uint32_t*>(result));
  multiply_range(call, rows, static_cast<std::uint64_t*>(result));
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

HWY_EXPORT(multiply_any_range);
void small_matmul(const SmallMatmul& call, void* result, Threads& threads) {
  // Tasks meet only where a tile ends anyway, so that the same code computes each element.
  constexpr Index kUnit = 8;
  const Index rows = call.rows, depth = call.depth, columns = call.columns;
  const Index per_member = divide_up(rows, kUnit), units = call.batch * per_member;
  const Index moved = rows * (depth + columns) + depth * columns;
  const Index work =
      call.batch * (rows * depth * round_up(columns, kLine) + kCostOfReading * moved);
  const Index tasks = fine_task_count(threads, work, units);
  const auto row_of = [&](Index unit) {
    return unit / per_member * rows + unit % per_member * kUnit;
  };
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(units, task, tasks);
    HWY_DYNAMIC_DISPATCH(multiply_any_range)(call, {row_of(own.begin), row_of(own.end)}, result);
  });
}

}  // namespace systole::detail::kernels
#endif
