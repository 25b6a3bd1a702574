#include "cpu/kernels/pool.hpp"

#include <limits>
#include <tuple>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/pool.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/elements-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

/// The inputs in a window, without the padding.
template <typename Element>
HWY_INLINE Range window_of(const PoolCall<Element>& call, Index result) {
  const Index first = result * call.stride - call.low;
  return {std::max<Index>(0, first), std::min(call.inputs, first + call.window)};
}

/// It keeps NaN, and +0 is greater than -0.
template <typename Vector>
HWY_INLINE Vector greater_of(Vector a, Vector b) {
  const auto other = hn::IfThenElse(hn::Or(hn::Gt(b, a), hn::IsNaN(b)), b, a);
  return hn::IfThenElse(hn::Eq(a, b), hn::And(a, b), other);
}

template <typename Tag, typename Element>
HWY_INLINE hn::Vec<Tag> maximum_of(Tag tag, Matrix<const Element> x, Range window) {
  auto best = load_widened(tag, x.row(window.begin));
  for (Index i = window.begin + 1; i < window.end; ++i)
    best = greater_of(best, load_widened(tag, x.row(i)));
  return best;
}

/// A long window is summed in blocks, to keep its digits.
template <typename Tag, typename Element>
HWY_INLINE hn::Vec<Tag> sum_of(Tag tag, Matrix<const Element> x, Range window) {
  constexpr Index kBlock = 128;
  auto total = hn::Neg(hn::Zero(tag));
  for (Index first = window.begin; first < window.end; first += kBlock) {
    auto part = load_widened(tag, x.row(first));
    for (Index i = first + 1; i < std::min(window.end, first + kBlock); ++i)
      part = hn::Add(part, load_widened(tag, x.row(i)));
    total = hn::Add(total, part);
  }
  return total;
}

template <typename Element>
void pool_line(const PoolCall<Element> call, Index line, Range columns, Element* all_y) {
  const Matrix<const Element> x = {call.x + line * call.inputs * call.width + columns.begin,
                                   call.width};
  Element* y = all_y + line * call.results * call.width + columns.begin;
  for (Index result = 0; result < call.results; ++result, y += call.width) {
    const Range window = window_of(call, result);
    for_each_piece<SumOf<Element>>(columns.size(), [&](auto tag, Index i) HWY_ATTR {
      store_rounded(call.takes_maxima ? maximum_of(tag, x.from(0, i), window)
                                      : sum_of(tag, x.from(0, i), window),
                    tag, y + i);
    });
  }
}

/// Calls `give(input, share)` for each input in the window of a maximum.
template <typename Tag, typename Element, typename Give>
HWY_INLINE void share_among_winners(const PoolCall<Element>& call, Tag tag, Matrix<const Element> x,
                                    Index result, hn::Vec<Tag> best, hn::Vec<Tag> cotangent,
                                    Give give) {
  using Sum = SumOf<Element>;
  const Range window = window_of(call, result);
  const auto wins = [&](Index i) HWY_ATTR { return hn::Eq(load_widened(tag, x.row(i)), best); };
  const auto one = hn::Set(tag, 1), half = hn::Set(tag, 0.5);
  auto ties = hn::Zero(tag);
  for (Index i = window.begin; i < window.end; ++i)
    ties = hn::Add(ties, hn::IfThenElseZero(wins(i), one));
  if (window.size() < call.window) {
    // The padding ties with a window that holds only -infinity.
    const auto is_lowest = hn::Eq(best, hn::Set(tag, -std::numeric_limits<Sum>::infinity()));
    const auto padding = hn::Set(tag, static_cast<Sum>(call.window - window.size()));
    ties = hn::Add(ties, hn::IfThenElseZero(is_lowest, padding));
    const Index after = result * call.stride - call.low + call.window - window.end;
    for (Index i = 0; i < after && !call.shares_ties_equally; ++i) {
      ties = hn::Sub(ties, hn::IfThenElseZero(is_lowest, one));
      cotangent = hn::IfThenElse(is_lowest, hn::Mul(cotangent, half), cotangent);
    }
  }
  if (call.shares_ties_equally) {
    const auto share = hn::Div(cotangent, ties);
    for (Index i = window.begin; i < window.end; ++i) give(i, hn::IfThenElseZero(wins(i), share));
    return;
  }
  // From the last winner back, each takes half of what is left, and the first takes all of it.
  for (Index i = window.end; i-- > window.begin;) {
    const auto is_winner = wins(i);
    ties = hn::Sub(ties, hn::IfThenElseZero(is_winner, one));
    cotangent =
        hn::IfThenElse(hn::And(is_winner, hn::Gt(ties, half)), hn::Mul(cotangent, half), cotangent);
    give(i, hn::IfThenElseZero(is_winner, cotangent));
  }
}

template <typename Element>
void pull_back_line(const PoolCall<Element> call, Index line, Range columns, const Element* y,
                    const Element* d_y, Element* all_d_x) {
  const Index first = line * call.inputs * call.width + columns.begin;
  const Matrix<Element> d_x = {all_d_x + first, call.width};
  // So many inputs have a cotangent, to which a window that overlaps adds.
  Index written = 0;
  const auto clear_up_to = [&](Index end) {
    for (; written < end; ++written) std::fill_n(d_x.row(written), columns.size(), 0);
  };
  for (Index result = 0; result < call.results; ++result) {
    const Range window = window_of(call, result);
    const Index at = (line * call.results + result) * call.width + columns.begin;
    clear_up_to(window.begin);
    for_each_piece<SumOf<Element>>(columns.size(), [&](auto tag, Index i) HWY_ATTR {
      const auto give = [&](Index input, auto share) HWY_ATTR {
        Element* to = d_x.row(input) + i;
        store_rounded(input < written ? hn::Add(share, load_widened(tag, to)) : share, tag, to);
      };
      const auto cotangent = load_widened(tag, d_y + at + i);
      if (call.takes_maxima) {
        share_among_winners(call, tag, {call.x + first + i, call.width}, result,
                            load_widened(tag, y + at + i), cotangent, give);
      } else {
        for (Index input = window.begin; input < window.end; ++input) give(input, cotangent);
      }
    });
    written = window.end;
  }
  clear_up_to(call.inputs);
}

template <typename Element>
constexpr std::pair kPoolLoops = {&pool_line<Element>, &pull_back_line<Element>};

auto pool_loops() {
  return std::tuple(kPoolLoops<float>, kPoolLoops<double>, kPoolLoops<Bf16Bits>);
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {
namespace {

HWY_EXPORT(pool_loops);

template <typename Element>
auto loops_for() {
  using Forward = void (*)(PoolCall<Element>, Index, Range, Element*);
  using Backward =
      void (*)(PoolCall<Element>, Index, Range, const Element*, const Element*, Element*);
  return std::get<std::pair<Forward, Backward>>(HWY_DYNAMIC_DISPATCH(pool_loops)());
}

/// A wide line is cut into parts, whose windows stay in the first cache.
template <typename Element, typename Visit>
void for_each_part(const PoolCall<Element>& call, Threads& threads, Visit visit) {
  constexpr Index kWidest = 2048;
  const Index parts = divide_up(call.width, kWidest), items = call.lines * parts;
  const Index reads = call.lines * call.results * call.window * round_up(call.width, kLine);
  const Index tasks = fine_task_count(threads, kCostOfReading * reads, items);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(items, task, tasks);
    for (Index item = own.begin; item < own.end; ++item)
      visit(item / parts, share(call.width, item % parts, parts, kLine));
  });
}

}  // namespace

template <typename Element>
void pool(const PoolCall<Element>& call, Element* y, Threads& threads) {
  const auto loop = loops_for<Element>().first;
  for_each_part(call, threads, [&](Index line, Range columns) { loop(call, line, columns, y); });
}
template void pool(const PoolCall<float>&, float*, Threads&);
template void pool(const PoolCall<double>&, double*, Threads&);
template void pool(const PoolCall<Bf16Bits>&, Bf16Bits*, Threads&);

template <typename Element>
void pool_gradient(const PoolCall<Element>& call, const Element* y, const Element* d_y,
                   Element* d_x, Threads& threads) {
  const auto loop = loops_for<Element>().second;
  for_each_part(call, threads,
                [&](Index line, Range columns) { loop(call, line, columns, y, d_y, d_x); });
}
template void pool_gradient(const PoolCall<float>&, const float*, const float*, float*, Threads&);
template void pool_gradient(const PoolCall<double>&, const double*, const double*, double*,
                            Threads&);
template void pool_gradient(const PoolCall<Bf16Bits>&, const Bf16Bits*, const Bf16Bits*, Bf16Bits*,
                            Threads&);

}  // namespace systole::detail::kernels
#endif
