#include "cpu/kernels/reduce_rows.hpp"

#include <cmath>
#include <limits>
#include <tuple>
#include <vector>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/reduce_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/elements-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

/// No accumulator takes more than 16 terms, to keep the digits. The tail is the last whole vector,
/// with the lanes that have been added cleared.
template <bool HasFactors, typename Tag, typename Element>
HWY_INLINE SumOf<Element> sum_of(Tag tag, const Element* x, const Element* factors, Index size) {
  constexpr Index kStep = hn::MaxLanes(Tag());
  const auto at = [&](Index i) HWY_ATTR {
    const auto term = load_widened(tag, x + i);
    return HasFactors ? hn::Mul(term, load_widened(tag, factors + i)) : term;
  };
  auto total = hn::Zero(tag);
  Index i = 0;
  while (i + 4 * kStep <= size) {
    auto a = hn::Zero(tag), b = a, c = a, d = a;
    for (const Index end = std::min(size, i + 64 * kStep); i + 4 * kStep <= end; i += 4 * kStep) {
      a = hn::Add(a, at(i));
      b = hn::Add(b, at(i + kStep));
      c = hn::Add(c, at(i + 2 * kStep));
      d = hn::Add(d, at(i + 3 * kStep));
    }
    total = hn::Add(total, hn::Add(hn::Add(a, b), hn::Add(c, d)));
  }
  for (; i + kStep <= size; i += kStep) total = hn::Add(total, at(i));
  const auto tail = at(size - kStep);
  total = hn::Add(total, hn::IfThenZeroElse(hn::FirstN(tag, kStep - (size - i)), tail));
  return hn::GetLane(hn::SumOfLanes(tag, total));
}

/// The processor's own maximum may drop a NaN, so those are looked for beside it.
template <bool IsMaximum, typename Tag, typename Element>
HWY_INLINE SumOf<Element> extremum_of(Tag tag, const Element* x, Index size) {
  constexpr Index kStep = hn::MaxLanes(Tag());
  auto best = load_widened(tag, x + size - kStep);
  auto are_numbers = hn::Eq(best, best);
  for (Index i = 0; i + kStep < size; i += kStep) {
    const auto next = load_widened(tag, x + i);
    best = IsMaximum ? hn::Max(best, next) : hn::Min(best, next);
    are_numbers = hn::And(are_numbers, hn::Eq(next, next));
  }
  if (!hn::AllTrue(tag, are_numbers)) return std::numeric_limits<SumOf<Element>>::quiet_NaN();
  return hn::GetLane(IsMaximum ? hn::MaxOfLanes(tag, best) : hn::MinOfLanes(tag, best));
}

/// With the widest vectors that fit into a row.
template <typename Element, Index Lanes = hn::MaxLanes(hn::ScalableTag<SumOf<Element>>())>
void reduce_short_rows(const RowReduction<Element>& call, SumOf<Element>* result) {
  if constexpr (Lanes > 1) {
    if (call.columns < Lanes) return reduce_short_rows<Element, Lanes / 2>(call, result);
  }
  const hn::CappedTag<SumOf<Element>, Lanes> tag;
  for (Index i = 0; i < call.rows; ++i) {
    const Element* row = call.x + i * call.columns;
    result[i] = call.factors != nullptr
                    ? sum_of<true>(tag, row, call.factors + i * call.columns, call.columns)
                : call.how == Reducer::sum     ? sum_of<false>(tag, row, row, call.columns)
                : call.how == Reducer::maximum ? extremum_of<true>(tag, row, call.columns)
                                               : extremum_of<false>(tag, row, call.columns);
  }
}

auto row_reducers() {
  return std::tuple(&reduce_short_rows<float>, &reduce_short_rows<double>,
                    &reduce_short_rows<Bf16Bits>);
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

HWY_EXPORT(row_reducers);

template <typename Element>
void reduce_rows(const RowReduction<Element>& call, SumOf<Element>* result, Threads& threads) {
  constexpr Index kBlock = 2048;
  const auto reduce_here = std::get<void (*)(const RowReduction<Element>&, SumOf<Element>*)>(
      HWY_DYNAMIC_DISPATCH(row_reducers)());
  const Index blocks = divide_up(call.columns, kBlock), parts = call.rows * blocks;
  std::vector<SumOf<Element>> partial(blocks == 1 ? 0 : parts);
  const Index tasks =
      fine_task_count(threads, kCostOfReading / 4 * call.rows * call.columns, parts);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(parts, task, tasks);
    if (blocks == 1) {
      return reduce_here(call.from(own.begin * call.columns, own.size(), call.columns),
                         result + own.begin);
    }
    for (Index part = own.begin; part < own.end; ++part) {
      const Index first = part % blocks * kBlock;
      reduce_here(call.from(part / blocks * call.columns + first, 1,
                            std::min(kBlock, call.columns - first)),
                  &partial[part]);
    }
  });
  if (blocks > 1)
    reduce_rows<SumOf<Element>>({call.how, call.rows, blocks, partial.data()}, result, threads);
}
template void reduce_rows(const RowReduction<float>&, float*, Threads&);
template void reduce_rows(const RowReduction<double>&, double*, Threads&);
template void reduce_rows(const RowReduction<Bf16Bits>&, float*, Threads&);

}  // namespace systole::detail::kernels
#endif
