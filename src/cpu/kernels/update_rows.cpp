// The threads share the rows. Each goes through the whole list, and takes the entries for its own.
#include "cpu/kernels/update_rows.hpp"

#include <array>
#include <tuple>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/update_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/elements-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

using ir::Change;

template <Change How, typename Vector>
HWY_INLINE Vector changed(Vector old, Vector value) {
  if constexpr (How == Change::add) return hn::Add(old, value);
  if constexpr (How == Change::subtract) return hn::Sub(old, value);
  if constexpr (How == Change::multiply) return hn::Mul(old, value);
  if constexpr (How == Change::divide) return hn::Div(old, value);
  return extremum < How == Change::maximum > (old, value);
}

/// The body takes (tag, place in x, place in the values), for the entries that name these rows of a
/// call without a batch. They are picked out first, since a branch on each would be mispredicted.
template <bool Backwards, typename Element, typename Body>
HWY_INLINE void for_each_entry(const UpdateCall<Element>& call, Range rows, Body body) {
  constexpr Index kChunk = 512;
  const Index width = call.width, count = call.count;
  const std::int32_t* ids = call.ids;
  std::array<Index, kChunk> picked;
  for (Index first = 0; first < count; first += kChunk) {
    Index found = 0;
    for (Index i = first; i < std::min(count, first + kChunk); ++i) {
      const Index entry = Backwards ? count - 1 - i : i;
      picked[found] = entry;
      found += static_cast<std::uint64_t>(ids[entry] - rows.begin) <
               static_cast<std::uint64_t>(rows.size());
    }
    for (Index i = 0; i < found && width == 1; ++i)
      body(hn::CappedTag<SumOf<Element>, 1>(), ids[picked[i]], picked[i]);
    for (Index i = 0; i < found && width > 1; ++i) {
      const Index at = ids[picked[i]] * width, entry = picked[i] * width;
      for_each_piece<SumOf<Element>>(
          width, [&](auto tag, Index j) HWY_ATTR { body(tag, at + j, entry + j); });
    }
  }
}

template <typename Tag, typename Element>
HWY_INLINE void copy_piece(Tag /*tag*/, const Element* from, Element* to) {
  hwy::CopyBytes<hn::MaxLanes(Tag()) * sizeof(Element)>(from, to);
}

template <typename Element>
void copy_rows(const Element* from, Range rows, Index width, Element* to) {
  std::copy_n(from + rows.begin * width, rows.size() * width, to + rows.begin * width);
}

/// With `before`, it also keeps what each entry found.
template <Change How, typename Element>
void change_rows(const UpdateCall<Element>& call, Range rows, Element* y, Element* before) {
  const Element* values = call.values;
  copy_rows(call.x, rows, call.width, y);
  for_each_entry<false>(call, rows, [=](auto tag, Index at, Index entry) HWY_ATTR {
    if constexpr (How == Change::set) {
      copy_piece(tag, values + entry, y + at);
    } else {
      if (before != nullptr) copy_piece(tag, y + at, before + entry);
      store_rounded(changed<How>(load_widened(tag, y + at), load_widened(tag, values + entry)), tag,
                    y + at);
    }
  });
}

template <Change How, typename Element>
void pull_back_rows(const UpdateCall<Element>& call, Range rows, const Element* d_y, Element* d_x,
                    Element* d_values) {
  const Element* values = call.values;
  if constexpr (How != Change::set) change_rows<How>(call, rows, d_x, d_values);
  copy_rows(d_y, rows, call.width, d_x);
  for_each_entry<true>(call, rows, [=](auto tag, Index at, Index entry) HWY_ATTR {
    const auto later = load_widened(tag, d_x + at);
    auto earlier = hn::Zero(tag), own = later;
    if constexpr (How != Change::set) {
      const auto value = load_widened(tag, values + entry),
                 old = load_widened(tag, d_values + entry);
      const auto is_unused = hn::Eq(later, hn::Zero(tag));
      earlier = hn::IfThenZeroElse(is_unused, changed<How>(later, value));
      own = hn::IfThenZeroElse(is_unused, How == Change::multiply
                                              ? hn::Mul(later, old)
                                              : hn::Neg(hn::Mul(earlier, hn::Div(old, value))));
    }
    store_rounded(earlier, tag, d_x + at);
    store_rounded(own, tag, d_values + entry);
  });
}

template <typename Element>
void change_any_rows(const UpdateCall<Element>& call, Range rows, Element* y) {
  constexpr std::array kByChange{
      change_rows<Change::set, Element>,      change_rows<Change::multiply, Element>,
      change_rows<Change::divide, Element>,   change_rows<Change::add, Element>,
      change_rows<Change::subtract, Element>, change_rows<Change::minimum, Element>,
      change_rows<Change::maximum, Element>};
  kByChange.at(static_cast<std::size_t>(call.change))(call, rows, y, nullptr);
}

template <typename Element>
void pull_back_any_rows(const UpdateCall<Element>& call, Range rows, const Element* d_y,
                        Element* d_x, Element* d_values) {
  constexpr std::array kByChange{pull_back_rows<Change::set, Element>,
                                 pull_back_rows<Change::multiply, Element>,
                                 pull_back_rows<Change::divide, Element>};
  kByChange.at(static_cast<std::size_t>(call.change))(call, rows, d_y, d_x, d_values);
}

auto row_changers() {
  return std::tuple(&change_any_rows<float>, &change_any_rows<double>, &change_any_rows<Bf16Bits>,
                    &pull_back_any_rows<float>, &pull_back_any_rows<double>,
                    &pull_back_any_rows<Bf16Bits>);
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {
namespace {

HWY_EXPORT(row_changers);

/// `visit` gets a call without a batch, some of its rows, and where its x and its values start.
template <typename Element, typename Visit>
void for_each_part(const UpdateCall<Element>& call, Threads& threads, Visit visit) {
  constexpr Index kCostOfEntry = 64;
  const Index all = call.batch * call.rows;
  const Index cost = kCostOfReading / 4 * (all + call.batch * call.count) * call.width +
                     kCostOfEntry * call.batch * call.count;
  const Index tasks = task_count(threads, cost, all);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(all, task, tasks);
    for (Index member = own.begin / call.rows; member * call.rows < own.end; ++member) {
      const Index first = member * call.rows;
      const Index x = first * call.width, values = member * call.count * call.width;
      visit(UpdateCall<Element>{call.change, 1, call.rows, call.count, call.width, call.x + x,
                                call.ids + member * call.count, call.values + values},
            Range{std::max<Index>(own.begin - first, 0), std::min(own.end - first, call.rows)}, x,
            values);
    }
  });
}

}  // namespace

template <typename Element>
void update_rows(const UpdateCall<Element>& call, Element* y, Threads& threads) {
  using Call = const UpdateCall<Element>&;
  const auto change =
      std::get<void (*)(Call, Range, Element*)>(HWY_DYNAMIC_DISPATCH(row_changers)());
  for_each_part(call, threads, [&](Call part, Range rows, Index x, Index /*values*/) {
    change(part, rows, y + x);
  });
}
template void update_rows(const UpdateCall<float>&, float*, Threads&);
template void update_rows(const UpdateCall<double>&, double*, Threads&);
template void update_rows(const UpdateCall<Bf16Bits>&, Bf16Bits*, Threads&);

template <typename Element>
void update_rows_gradient(const UpdateCall<Element>& call, const Element* d_y, Element* d_x,
                          Element* d_values, Threads& threads) {
  using Call = const UpdateCall<Element>&;
  const auto pull_back = std::get<void (*)(Call, Range, const Element*, Element*, Element*)>(
      HWY_DYNAMIC_DISPATCH(row_changers)());
  for (Index i = 0; i < call.batch * call.count; ++i) {
    if (call.ids[i] < 0 || call.ids[i] >= call.rows)
      std::fill_n(d_values + i * call.width, call.width, 0);
  }
  for_each_part(call, threads, [&](Call part, Range rows, Index x, Index values) {
    pull_back(part, rows, d_y + x, d_x + x, d_values + values);
  });
}
template void update_rows_gradient(const UpdateCall<float>&, const float*, float*, float*,
                                   Threads&);
template void update_rows_gradient(const UpdateCall<double>&, const double*, double*, double*,
                                   Threads&);
template void update_rows_gradient(const UpdateCall<Bf16Bits>&, const Bf16Bits*, Bf16Bits*,
                                   Bf16Bits*, Threads&);

}  // namespace systole::detail::kernels
#endif
