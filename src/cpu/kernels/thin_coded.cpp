#include "cpu/kernels/thin_coded.hpp"

#include "cpu/kernels/targets.hpp"
#include "cpu/kernels/threads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/thin_coded.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/coded-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

using Floats = hn::Vec<Wide>;

// The sums of so many rows by so many vectors fit in 32 or in 16 registers, beside the weights.
constexpr Index kRowsAtOnce = 4;
constexpr Index kVectorsAtOnce = HWY_ARCH_ARM_A64 || kWide == 16 ? 4 : 2;
/// A single row has registers for more, up to a cache line of i8.
constexpr Index kVectorsOfOneRow = std::min<Index>(8, 64 / kWide);

/// Calls `visit(height, row)` for runs of rows, whose height is a constant.
template <typename Visit>
HWY_INLINE void for_each_run(Index rows, Visit visit) {
  Index row = 0;
  for (; row + kRowsAtOnce <= rows; row += kRowsAtOnce)
    visit(std::integral_constant<Index, kRowsAtOnce>(), row);
  if (rows - row == 3) visit(std::integral_constant<Index, 3>(), row);
  if (rows - row == 2) visit(std::integral_constant<Index, 2>(), row);
  if (rows - row == 1) visit(std::integral_constant<Index, 1>(), row);
}

// Memory is read fastest as several long streams, each by instructions of its own, and with
// prefetches so many bytes ahead.
constexpr Index kFarStreams = 4, kAhead = 2048;

/// Rows of the weights that are multiplied together, a strip of columns at a time: a run of
/// adjacent ones in each of several streams, which lie `gap` rows apart.
template <typename T>
struct Band {
  Index gap;
  Input left;
  Matrix<const T> right;
  Output sums;
  Coding scale_coding;
  const char* scales[kFarStreams] = {};
  /// The bytes from a run's first row to what it prefetches, and how many more for each next row.
  Index ahead = 0, step = 0;
};

/// Adds `sums` times their scales to `totals`. It prefetches the scales of the next group, which
/// are `stride` further.
template <typename Scale, Index Rows, Index Vectors>
HWY_INLINE void add_scaled(const Floats (&sums)[Rows][Vectors], const char* row, Index column,
                           Index stride, Output totals) {
  const Wide tag;
  const Scale* scales = reinterpret_cast<const Scale*>(row) + column;
#pragma GCC unroll 8
  for (Index v = 0; v < Vectors; ++v) {
    const Floats scale = load_floats(tag, scales + v * kWide);
    if (v * kWide * sizeof(Scale) % 64 == 0) __builtin_prefetch(scales + stride + v * kWide, 0, 2);
#pragma GCC unroll 4
    for (Index r = 0; r < Rows; ++r) {
      float* total = totals.row(r) + v * kWide;
      hn::StoreU(hn::MulAdd(sums[r][v], scale, hn::LoadU(tag, total)), tag, total);
    }
  }
}

template <Index Run, Index Rows, Index Vectors, typename T>
HWY_INLINE void add_run(const Band<T>& band, Input left, const T* right,
                        Floats (&sums)[Rows][Vectors]) {
  const Wide tag;
  const char* ahead = reinterpret_cast<const char*>(right) + band.ahead;
#pragma GCC unroll 8
  for (Index k = 0; k < Run; ++k, right += band.right.stride, ahead += band.step) {
#pragma GCC unroll 4
    for (Index i = 0; i < Vectors * kWide * Index{sizeof(T)}; i += 64)
      __builtin_prefetch(ahead + i);
    Floats factors[Rows];
#pragma GCC unroll 4
    for (Index r = 0; r < Rows; ++r) factors[r] = hn::Set(tag, left.row(r)[k]);
#pragma GCC unroll 8
    for (Index v = 0; v < Vectors; ++v) {
      const Floats weights = load_floats(tag, right + v * kWide);
#pragma GCC unroll 4
      for (Index r = 0; r < Rows; ++r) sums[r][v] = hn::MulAdd(factors[r], weights, sums[r][v]);
    }
  }
}

/// A run of codes is summed first, and scaled once.
template <Index Streams, Index Run, bool Scaled, Index Rows, Index Vectors, typename T>
HWY_INLINE void add_strip(const Band<T>& band, Index row, Index column) {
  const Wide tag;
  const Output totals = band.sums.from(row, column);
  const Index stride = band.right.stride;
  Floats sums[Rows][Vectors];
#pragma GCC unroll 4
  for (Index stream = 0; stream < Streams; ++stream) {
    if (Scaled || stream == 0) {
#pragma GCC unroll 16
      for (Index i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = hn::Zero(tag);
    }
    add_run<Run>(band, band.left.from(row, stream * band.gap),
                 band.right.row(stream * band.gap) + column, sums);
    if constexpr (Scaled) {
      const char* scales = band.scales[stream];
      if (band.scale_coding == Coding::f32) {
        add_scaled<float>(sums, scales, column, stride, totals);
      } else if (band.scale_coding == Coding::bf16) {
        add_scaled<hwy::bfloat16_t>(sums, scales, column, stride, totals);
      } else {
        add_scaled<hwy::float16_t>(sums, scales, column, stride, totals);
      }
    }
  }
  if constexpr (Scaled) return;
#pragma GCC unroll 16
  for (Index i = 0; i < Rows * Vectors; ++i) {
    float* total = totals.row(i / Vectors) + i % Vectors * kWide;
    hn::StoreU(hn::Add(hn::LoadU(tag, total), sums[i / Vectors][i % Vectors]), tag, total);
  }
}

template <Index Streams, Index Run, bool Scaled, typename T>
HWY_INLINE void add_band(Band<T>& band, Index rows, Index width) {
  constexpr Index kBytes = sizeof(T);
  const Index stride = band.right.stride;
  const Index lead = width == stride ? kAhead / kBytes : std::min(width, kAhead / kBytes);
  const auto aim = [&](Index vectors, Index column) {
    if constexpr (Run == 1) {
      band.ahead = kBytes * (lead + (column + lead < width ? 0 : stride - width));
    } else {
      // The next run, which is one piece of memory if the rows are whole.
      band.ahead = kBytes * (Run * stride + (width == stride ? (Run - 1) * column : 0));
      band.step = kBytes * (width == stride ? vectors * kWide : stride);
    }
  };
  const auto add = [&](auto vectors, Index column) HWY_ATTR {
    aim(vectors, column);
    for_each_run(rows, [&](auto height, Index row) HWY_ATTR {
      add_strip<Streams, Run, Scaled, height, vectors>(band, row, column);
    });
  };
  Index column = 0;
  const auto add_wider = [&](auto height) HWY_ATTR {
    constexpr Index kVectors = kVectorsOfOneRow / decltype(height)::value;
    if constexpr (kVectors > kVectorsAtOnce) {
      for (; rows == height && column + kVectors * kWide <= width; column += kVectors * kWide) {
        aim(kVectors, column);
        add_strip<Streams, Run, Scaled, height, kVectors>(band, 0, column);
      }
    }
  };
  add_wider(std::integral_constant<Index, 1>());
  add_wider(std::integral_constant<Index, 2>());
  for (; column + kVectorsAtOnce * kWide <= width; column += kVectorsAtOnce * kWide)
    add(std::integral_constant<Index, kVectorsAtOnce>(), column);
  for (; column < width; column += kWide) add(std::integral_constant<Index, 1>(), column);
}

/// Adds as much of the depth from `first` on as whole bands cover, and returns where that ends.
template <Index Streams, Index Run, bool Scaled, typename T>
HWY_NOINLINE HWY_FLATTEN Index add_bands(const ThinCoded& call, Matrix<const T> right, Index first,
                                         Range columns, Output sums) {
  const Scales& scales = call.right.scales;
  const Index gap = (call.depth.end - first) / (Streams * Run) * Run;
  for (Index k = first; k < first + gap; k += Run) {
    Band<T> band = {gap, call.left.from(0, k - call.depth.begin), right.from(k, columns.begin),
                    sums, scales.coding};
    for (Index stream = 0; Scaled && stream < Streams; ++stream) {
      band.scales[stream] = Coded{scales.data, scales.coding, right.stride}.at(
          (k + stream * gap) / scales.group, columns.begin);
    }
    add_band<Streams, Run, Scaled>(band, call.rows, columns.size());
  }
  return first + Streams * gap;
}

/// For whole vectors of columns.
void sum_bands(const ThinCoded& call, Range columns, Output sums) {
  for (Index row = 0; row < call.rows; ++row) std::fill_n(sums.row(row), columns.size(), 0.0F);
  Index done = call.depth.begin;
  // With many rows, a band must be deep to repay loading and storing their sums.
  constexpr Index kRun = 4, kScaledRun = 8;
  const bool is_tall = call.rows > kRowsAtOnce;
  if (call.right.is_scaled()) {
    // A run shares its scales, so it must lie in one group.
    const Matrix<const std::int8_t> right = {static_cast<const std::int8_t*>(call.right.data),
                                             call.right.stride};
    const auto suits = [&](Index run) {
      return call.right.scales.group % run == 0 && done % run == 0;
    };
    if (is_tall && suits(2 * kScaledRun))
      done = add_bands<1, 2 * kScaledRun, true>(call, right, done, columns, sums);
    done = suits(kScaledRun) ? add_bands<2, kScaledRun, true>(call, right, done, columns, sums)
                             : add_bands<kFarStreams, 1, true>(call, right, done, columns, sums);
    add_bands<1, 1, true>(call, right, done, columns, sums);
    return;
  }
  with_elements(call.right, [&](auto right) HWY_ATTR {
    if (is_tall) done = add_bands<2, kRun, false>(call, right, done, columns, sums);
    done = add_bands<kFarStreams, 1, false>(call, right, done, columns, sums);
    add_bands<1, 1, false>(call, right, done, columns, sums);
  });
}

/// Rows that lie a power of two apart compete for the same sets of the cache. So this works on
/// copies whose stride is an odd number of lines.
void sum_bands_apart(ThinCoded call, Range columns, Output sums) {
  const auto apart = [](Index size) { return (divide_up(size, kLine) | 1) * kLine; };
  const Index depth = call.depth.size(), width = columns.size();
  const Output left{thread_scratch(call.rows * (apart(depth) + apart(width))), apart(depth)};
  const Output own{left.row(call.rows), apart(width)};
  for (Index row = 0; row < call.rows; ++row) std::copy_n(call.left.row(row), depth, left.row(row));
  call.left = left;
  sum_bands(call, columns, own);
  for (Index row = 0; row < call.rows; ++row) std::copy_n(own.row(row), width, sums.row(row));
}

void multiply_plain(const ThinCoded& call) {
  const auto [begin, end] = call.columns;
  // So many columns' sums stay near the core.
  constexpr Index kWidth = 4096;
  const Index rest = (end - begin) % kWide;
  for (Index column = begin; column < end - rest; column += kWidth) {
    const Range columns{column, std::min(end - rest, column + kWidth)};
    const Output sums = call.result.from(0, column - begin);
    call.rows > kRowsAtOnce ? sum_bands_apart(call, columns, sums) : sum_bands(call, columns, sums);
  }
  if (rest == 0) return;
  // The last columns are the end of a vector that overlaps the ones before.
  HWY_ALIGN float last[kThinCodedRows][kWide];
  sum_bands(call, {end - kWide, end}, {last[0], kWide});
  for (Index row = 0; row < call.rows; ++row)
    std::copy_n(last[row] + kWide - rest, rest, call.result.row(row) + (end - begin - rest));
}

HWY_INLINE Floats repeated_scale(const Scales& scales, Index index) {
  const auto read = [&]<typename Scale>(const Scale* all)
                        HWY_ATTR { return hn::GetLane(load_floats(Single(), all + index)); };
  return hn::Set(Wide(), scales.coding == Coding::f32 ? read(static_cast<const float*>(scales.data))
                         : scales.coding == Coding::bf16
                             ? read(static_cast<const hwy::bfloat16_t*>(scales.data))
                             : read(static_cast<const hwy::float16_t*>(scales.data)));
}

/// Of `Rows` rows of `left` with `Count` of `all`, which lie `gap` apart from `column` on.
template <Index Rows, Index Count, bool Scaled, typename T>
HWY_INLINE void inner_products(const ThinCoded& call, Matrix<const T> all, Index row, Index column,
                               Index gap) {
  const Wide tag;
  const Input left = call.left.from(row, 0);
  const Matrix<const T> right = {all.row(column) + call.depth.begin, gap * all.stride};
  const Index depth = call.depth.size();
  Floats sums[Rows][Count], scales[Count];
#pragma GCC unroll 16
  for (Index i = 0; i < Rows * Count; ++i) sums[i / Count][i % Count] = hn::Zero(tag);
#pragma GCC unroll 4
  for (Index c = 0; c < Count; ++c) scales[c] = hn::Zero(tag);
  const auto add = [&](Index k, auto keep) HWY_ATTR {
    Floats factors[Rows];
#pragma GCC unroll 4
    for (Index r = 0; r < Rows; ++r) factors[r] = keep(hn::LoadU(tag, left.row(r) + k));
#pragma GCC unroll 4
    for (Index c = 0; c < Count; ++c) {
      __builtin_prefetch(reinterpret_cast<const char*>(right.row(c) + k) + kAhead);
      const Floats codes = load_floats(tag, right.row(c) + k);
      const Floats weights = keep(Scaled ? hn::Mul(codes, scales[c]) : codes);
#pragma GCC unroll 4
      for (Index r = 0; r < Rows; ++r) sums[r][c] = hn::MulAdd(factors[r], weights, sums[r][c]);
    }
  };
  const Index size = Scaled ? call.right.scales.group : all.stride, groups = all.stride / size;
  Index k = 0;
  for (Index group = call.depth.begin / size; k + kWide <= depth; ++group) {
    if constexpr (Scaled) {
#pragma GCC unroll 4
      for (Index c = 0; c < Count; ++c)
        scales[c] = repeated_scale(call.right.scales, (column + c * gap) * groups + group);
    }
    const Index end = std::min(depth, (group + 1) * size - call.depth.begin);
    for (; k + kWide <= end; k += kWide) add(k, [](Floats x) HWY_ATTR { return x; });
  }
  if (k < depth) {
    const auto seen = hn::FirstN(tag, k + kWide - depth);
    add(depth - kWide, [&](Floats x) HWY_ATTR { return hn::IfThenZeroElse(seen, x); });
  }
  const Output result = call.result.from(row, column - call.columns.begin);
#pragma GCC unroll 16
  for (Index i = 0; i < Rows * Count; ++i) {
    result.row(i / Count)[i % Count * gap] =
        hn::GetLane(hn::SumOfLanes(tag, sums[i / Count][i % Count]));
  }
}

template <Index Count, bool Scaled, typename T>
HWY_NOINLINE HWY_FLATTEN void all_inner_products(const ThinCoded& call, Matrix<const T> right,
                                                 Range columns) {
  const Index gap = columns.size() / Count;
  for (Index column = columns.begin; column < columns.begin + gap; ++column) {
    for_each_run(call.rows, [&](auto height, Index row) HWY_ATTR {
      inner_products<height, Count, Scaled>(call, right, row, column, gap);
    });
  }
  if constexpr (Count > 1)
    all_inner_products<1, Scaled>(call, right, {columns.begin + gap * Count, columns.end});
}

void multiply_transposed(const ThinCoded& call) {
  if (call.right.is_scaled()) {
    return all_inner_products<kVectorsAtOnce, true, std::int8_t>(
        call, {static_cast<const std::int8_t*>(call.right.data), call.right.stride}, call.columns);
  }
  with_elements(call.right, [&](auto right) HWY_ATTR {
    all_inner_products<kVectorsAtOnce, false>(call, right, call.columns);
  });
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

HWY_EXPORT(multiply_plain);
void thin_coded_product(const ThinCoded& call) { HWY_DYNAMIC_DISPATCH(multiply_plain)(call); }

HWY_EXPORT(multiply_transposed);
void thin_coded_product_by_transpose(const ThinCoded& call) {
  HWY_DYNAMIC_DISPATCH(multiply_transposed)(call);
}

}  // namespace systole::detail::kernels
#endif
