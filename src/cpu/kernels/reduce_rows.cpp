#include "cpu/kernels/reduce_rows.hpp"

#include <cmath>
#include <limits>
#include <vector>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/reduce_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Its tail is the last whole vector, with the lanes that have been added cleared.
template <typename Tag, typename Float>
HWY_INLINE Float sum_of(Tag tag, const Float* x, Index size) {
  constexpr Index kStep = hn::MaxLanes(Tag());
  auto a = hn::Zero(tag), b = a, c = a, d = a;
  Index i = 0;
  for (; i + 4 * kStep <= size; i += 4 * kStep) {
    a = hn::Add(a, hn::LoadU(tag, x + i));
    b = hn::Add(b, hn::LoadU(tag, x + i + kStep));
    c = hn::Add(c, hn::LoadU(tag, x + i + 2 * kStep));
    d = hn::Add(d, hn::LoadU(tag, x + i + 3 * kStep));
  }
  for (; i + kStep <= size; i += kStep) a = hn::Add(a, hn::LoadU(tag, x + i));
  const auto tail = hn::LoadU(tag, x + size - kStep);
  b = hn::Add(b, hn::IfThenZeroElse(hn::FirstN(tag, kStep - (size - i)), tail));
  return hn::GetLane(hn::SumOfLanes(tag, hn::Add(hn::Add(a, b), hn::Add(c, d))));
}

/// The processor's own maximum may drop a NaN, so those are looked for beside it.
template <bool IsMaximum, typename Tag, typename Float>
HWY_INLINE Float extremum_of(Tag tag, const Float* x, Index size) {
  constexpr Index kStep = hn::MaxLanes(Tag());
  auto best = hn::LoadU(tag, x + size - kStep);
  auto are_numbers = hn::Eq(best, best);
  for (Index i = 0; i + kStep < size; i += kStep) {
    const auto next = hn::LoadU(tag, x + i);
    best = IsMaximum ? hn::Max(best, next) : hn::Min(best, next);
    are_numbers = hn::And(are_numbers, hn::Eq(next, next));
  }
  if (!hn::AllTrue(tag, are_numbers)) return std::numeric_limits<Float>::quiet_NaN();
  return hn::GetLane(IsMaximum ? hn::MaxOfLanes(tag, best) : hn::MinOfLanes(tag, best));
}

/// With the widest vectors that fit into a row.
template <typename Float, Index Lanes = hn::MaxLanes(hn::ScalableTag<Float>())>
void reduce_short_rows(const RowReduction<Float>& call, Float* result) {
  if constexpr (Lanes > 1) {
    if (call.columns < Lanes) return reduce_short_rows<Float, Lanes / 2>(call, result);
  }
  const hn::CappedTag<Float, Lanes> tag;
  for (Index i = 0; i < call.rows; ++i) {
    const Float* row = call.x + i * call.columns;
    result[i] = call.how == Reducer::sum       ? sum_of(tag, row, call.columns)
                : call.how == Reducer::maximum ? extremum_of<true>(tag, row, call.columns)
                                               : extremum_of<false>(tag, row, call.columns);
  }
}

void reduce_floats(const RowReduction<float>& call, float* result) {
  reduce_short_rows(call, result);
}

void reduce_doubles(const RowReduction<double>& call, double* result) {
  reduce_short_rows(call, result);
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {
namespace {

HWY_EXPORT(reduce_floats);
HWY_EXPORT(reduce_doubles);

void reduce_here(const RowReduction<float>& call, float* result) {
  HWY_DYNAMIC_DISPATCH(reduce_floats)(call, result);
}

void reduce_here(const RowReduction<double>& call, double* result) {
  HWY_DYNAMIC_DISPATCH(reduce_doubles)(call, result);
}

}  // namespace

template <typename Float>
void reduce_rows(const RowReduction<Float>& call, Float* result, Threads& threads) {
  constexpr Index kBlock = 2048;
  const Index blocks = divide_up(call.columns, kBlock), parts = call.rows * blocks;
  std::vector<Float> partial(blocks == 1 ? 0 : parts);
  const Index tasks =
      fine_task_count(threads, kCostOfReading / 4 * call.rows * call.columns, parts);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(parts, task, tasks);
    if (blocks == 1) {
      return reduce_here({call.how, own.size(), call.columns, call.x + own.begin * call.columns},
                         result + own.begin);
    }
    for (Index part = own.begin; part < own.end; ++part) {
      const Index first = part % blocks * kBlock;
      reduce_here({call.how, 1, std::min(kBlock, call.columns - first),
                   call.x + part / blocks * call.columns + first},
                  &partial[part]);
    }
  });
  if (blocks > 1)
    reduce_rows<Float>({call.how, call.rows, blocks, partial.data()}, result, threads);
}
template void reduce_rows(const RowReduction<float>&, float*, Threads&);
template void reduce_rows(const RowReduction<double>&, double*, Threads&);

}  // namespace systole::detail::kernels
#endif
