#include "cpu/kernels/reduce_columns.hpp"

#include <memory>
#include <tuple>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/reduce_columns.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/elements-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

template <Reducer How, typename Vector>
HWY_INLINE Vector combined(Vector a, Vector b) {
  if constexpr (How == Reducer::sum) return hn::Add(a, b);
  return extremum < How == Reducer::maximum > (a, b);
}

/// With the widest vectors that fit into a row. The last one overlaps the one before.
template <Reducer How, typename Element,
          Index Lanes = hn::MaxLanes(hn::ScalableTag<SumOf<Element>>())>
void combine_rows(Matrix<const Element> x, Index rows, Index width, SumOf<Element>* result) {
  if constexpr (Lanes > 1) {
    if (width < Lanes) return combine_rows<How, Element, Lanes / 2>(x, rows, width, result);
  }
  const hn::CappedTag<SumOf<Element>, Lanes> tag;
  for (Index next = 0; next < width; next += Lanes) {
    const Index column = std::min(next, width - Lanes);
    const auto at = [&](Index row) HWY_ATTR { return load_widened(tag, x.row(row) + column); };
    auto total = at(0);
    Index row = 1;
    for (; row + 4 <= rows; row += 4) {
      total = combined<How>(total, combined<How>(combined<How>(at(row), at(row + 1)),
                                                 combined<How>(at(row + 2), at(row + 3))));
    }
    for (; row < rows; ++row) total = combined<How>(total, at(row));
    hn::StoreU(total, tag, result + column);
  }
}

template <typename Element>
void combine_block(Reducer how, Matrix<const Element> x, Index rows, Index width,
                   SumOf<Element>* result) {
  (how == Reducer::sum       ? combine_rows<Reducer::sum, Element>
   : how == Reducer::maximum ? combine_rows<Reducer::maximum, Element>
                             : combine_rows<Reducer::minimum, Element>)(x, rows, width, result);
}

auto block_combiners() {
  return std::tuple(&combine_block<float>, &combine_block<double>, &combine_block<Bf16Bits>);
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

HWY_EXPORT(block_combiners);

// Each round combines blocks of rows, and leaves a shorter matrix. Several narrow rows count as one
// wide one meanwhile, and those that are left over go to the next round as they are.
template <typename Element>
void reduce_columns(const ColumnReduction<Element>& call, SumOf<Element>* result,
                    Threads& threads) {
  using Sum = SumOf<Element>;
  using Combiner = void (*)(Reducer, Matrix<const Element>, Index, Index, Sum*);
  constexpr Index kBlock = 32, kStrip = 2048, kNarrow = 4 * kLine;
  const auto combine = std::get<Combiner>(HWY_DYNAMIC_DISPATCH(block_combiners)());
  const Index joined = call.columns < kNarrow && call.rows >= 4 * kLine ? kLine : 1;
  const Index width = joined * call.columns, rows = call.rows / joined, rest = call.rows % joined;
  const Index blocks = divide_up(rows, kBlock), strips = divide_up(width, kStrip);
  const Index left = blocks * joined + rest, pieces = call.batch * blocks * strips;
  const auto partial =
      std::make_unique_for_overwrite<Sum[]>(left > 1 ? call.batch * left * call.columns : 0);
  const Matrix<Sum> outputs{left > 1 ? partial.get() : result, left * call.columns};
  const Index tasks =
      fine_task_count(threads, kCostOfReading / 4 * call.batch * call.rows * call.columns, pieces);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(pieces, task, tasks);
    for (Index piece = own.begin; piece < own.end; ++piece) {
      const Index member = piece / (blocks * strips), block = piece / strips % blocks;
      const Index column = piece % strips * kStrip;
      const Matrix<const Element> x{call.x + member * call.rows * call.columns, width};
      const Matrix<Sum> output{outputs.row(member), width};
      combine(call.how, x.from(block * kBlock, column), std::min(kBlock, rows - block * kBlock),
              std::min(kStrip, width - column), output.row(block) + column);
      if (rest > 0 && block == 0)
        combine(call.how, x.from(rows, 0), 1, rest * call.columns, output.row(blocks));
    }
  });
  if (left > 1)
    reduce_columns<Sum>({call.how, call.batch, left, call.columns, partial.get()}, result, threads);
}
template void reduce_columns(const ColumnReduction<float>&, float*, Threads&);
template void reduce_columns(const ColumnReduction<double>&, double*, Threads&);
template void reduce_columns(const ColumnReduction<Bf16Bits>&, float*, Threads&);

}  // namespace systole::detail::kernels
#endif
