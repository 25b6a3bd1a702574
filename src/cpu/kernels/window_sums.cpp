#include "cpu/kernels/window_sums.hpp"

#include <cstring>
#include <tuple>
#include <utility>

#include "cpu/kernels/targets.hpp"
#include "cpu/kernels/tile.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/window_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/elements-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

template <typename Sum>
constexpr Index kLanesOf = hn::MaxLanes(hn::ScalableTag<Sum>());
constexpr bool kHas32Registers = HWY_ARCH_ARM_A64 || kLanesOf<float> == 16;
constexpr Index kMostVectors = kHas32Registers ? 4 : 2;

/// The sums must fit in the vector registers, and a pointer for each row in x86's others.
constexpr Index tallest(Index vectors) {
  return std::min<Index>(10, (kHas32Registers ? 24 : 12) / vectors);
}

enum class Factors : std::uint8_t { plain, pairs, native_pairs };

template <Factors kFactors, typename Tag, typename Vector>
HWY_INLINE Vector add_product(Tag tag, Vector a, Vector b, Vector sum) {
  if constexpr (kFactors == Factors::plain) {
    return hn::MulAdd(a, b, sum);
  } else if constexpr (kFactors == Factors::pairs) {
    const hn::RebindToUnsigned<Tag> words;
    const auto lower = [&](Vector x) HWY_ATTR {
      return hn::BitCast(tag, hn::ShiftLeft<16>(hn::BitCast(words, x)));
    };
    const auto upper = hn::BitCast(tag, hn::Set(words, 0xffff0000U));
    return hn::MulAdd(lower(a), lower(b), hn::MulAdd(hn::And(a, upper), hn::And(b, upper), sum));
  } else {
#if HWY_TARGET <= HWY_AVX3
    // Highway 1.0 has no target with this instruction.
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#endif
    return sum;
  }
}

/// Rows from `first` on. A tile that is taller than what is left repeats the last row, and drops
/// it. Every loop over rows or vectors is unrolled in full, or the sums would live in memory.
template <typename Sum, Factors kFactors, Index kRows, Index kVectors>
void dense_tile(const WindowSums<Sum, Sum>& call, Index first) {
  const hn::ScalableTag<Sum> tag;
  constexpr Index kLanes = kLanesOf<Sum>;
  const Index rows = call.rows - first;
  hn::Vec<decltype(tag)> sums[kRows][kVectors];
  const Sum* left[kRows];
#pragma GCC unroll 10
  for (Index r = 0; r < kRows; ++r) {
    left[r] = call.left + call.left_rows[first + (r + 1 < kRows ? r : std::min(r, rows - 1))];
#pragma GCC unroll 4
    for (Index v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(tag);
  }
  for (const TermRun& run : call.terms) {
    const Sum* right = call.right + run.right * kVectors * kLanes;
    const Sum* const end = right + run.length * kVectors * kLanes;
    Index place = run.left;
    do {
      hn::Vec<decltype(tag)> row[kVectors];
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v) row[v] = hn::Load(tag, right + v * kLanes);
#pragma GCC unroll 10
      for (Index r = 0; r < kRows; ++r) {
        Sum word;
        std::memcpy(&word, left[r] + place, sizeof word);
        const auto factor = hn::Set(tag, word);
#pragma GCC unroll 4
        for (Index v = 0; v < kVectors; ++v)
          sums[r][v] = add_product<kFactors>(tag, factor, row[v], sums[r][v]);
      }
      place += call.left_step;
      right += kVectors * kLanes;
    } while (right != end);
  }
  Sum* const results = call.result;
  const Index* const result_rows = call.result_rows + first;
  const bool adds = call.adds;
#pragma GCC unroll 10
  for (Index r = 0; r < kRows; ++r) {
    if (r + 1 == kRows && r >= rows) break;
    Sum* result = results + result_rows[r];
#pragma GCC unroll 4
    for (Index v = 0; v < kVectors; ++v) {
      Sum* to = result + v * kLanes;
      hn::StoreU(adds ? hn::Add(sums[r][v], hn::LoadU(tag, to)) : sums[r][v], tag, to);
    }
  }
}

/// Tiles have even heights, which halves their code.
template <typename Sum, Factors kFactors, Index kVectors, Index... kPairs>
void dense_tiles(const WindowSums<Sum, Sum>& call,
                 std::integer_sequence<Index, kPairs...> /*all*/) {
  static constexpr std::array kTiles{dense_tile<Sum, kFactors, 2 * kPairs + 2, kVectors>...};
  constexpr Index kTallest = tallest(kVectors);
  for (Index first = 0; first < call.rows;) {
    // A short tile cannot hide the latency of its additions, so the last two share their rows.
    const Index left = call.rows - first;
    const Index pairs =
        left >= 2 * kTallest ? kTallest / 2 : divide_up(left, left > kTallest ? 4 : 2);
    kTiles[pairs - 1](call, first);
    first += 2 * pairs;
  }
}

template <typename Sum, Factors kFactors, Index kVectors = kMostVectors>
void dense(const WindowSums<Sum, Sum>& call) {
  if (call.columns == kVectors * kLanesOf<Sum>) {
    dense_tiles<Sum, kFactors, kVectors>(
        call, std::make_integer_sequence<Index, tallest(kVectors) / 2>());
  } else if constexpr (kVectors > 1) {
    dense<Sum, kFactors, kVectors - 1>(call);
  }
}

constexpr Index kDepthwiseRows = 3;

/// The last vector overlaps the one before it, so there must be a whole one.
template <typename Tag, Index kRows, typename Element, typename Result>
HWY_NOINLINE void depthwise_tile(const WindowSums<Element, Result>& call, Index first) {
  const Tag tag;
  constexpr Index kLanes = hn::MaxLanes(Tag());
  const Index rows = call.rows - first;
  const Element* left[kRows];
#pragma GCC unroll 9
  for (Index r = 0; r < kRows; ++r)
    left[r] = call.left + call.left_rows[first + std::min(r, rows - 1)];
  for (Index wanted = 0; wanted < call.columns; wanted += kLanes) {
    const Index column = std::min(wanted, call.columns - kLanes);
    hn::Vec<Tag> sums[kRows];
#pragma GCC unroll 9
    for (Index r = 0; r < kRows; ++r) sums[r] = hn::Zero(tag);
    for (const TermRun& run : call.terms) {
      const Element* right = call.right + run.right * call.right_pitch + column;
      Index place = run.left + column;
      for (Index count = run.length; count > 0; --count) {
        const auto factor = load_widened(tag, right);
#pragma GCC unroll 9
        for (Index r = 0; r < kRows; ++r)
          sums[r] = hn::MulAdd(load_widened(tag, left[r] + place), factor, sums[r]);
        place += call.left_step;
        right += call.right_step;
      }
    }
    Result* const results = call.result + column;
    const Index* const result_rows = call.result_rows + first;
    const bool adds = call.adds;
    const auto is_done = hn::FirstN(tag, wanted - column);
#pragma GCC unroll 9
    for (Index r = 0; r < kRows; ++r) {
      if (r + kDepthwiseRows > kRows && r >= rows) break;
      Result* to = results + result_rows[r];
      if (adds) sums[r] = hn::Add(hn::IfThenZeroElse(is_done, sums[r]), load_widened(tag, to));
      store_rounded(sums[r], tag, to);
    }
  }
}

template <typename Tag, typename Element, typename Result>
void depthwise_tiles(const WindowSums<Element, Result>& call) {
  for (Index first = 0; first < call.rows; first += 3 * kDepthwiseRows) {
    if (call.rows - first > 2 * kDepthwiseRows) {
      depthwise_tile<Tag, 3 * kDepthwiseRows>(call, first);
    } else if (call.rows - first > kDepthwiseRows) {
      depthwise_tile<Tag, 2 * kDepthwiseRows>(call, first);
    } else {
      depthwise_tile<Tag, kDepthwiseRows>(call, first);
    }
  }
}

template <typename Element, typename Result>
void depthwise(const WindowSums<Element, Result>& call) {
  using Sum = SumOf<Element>;
  if (call.columns >= kLanesOf<Sum>) return depthwise_tiles<hn::ScalableTag<Sum>>(call);
  if (call.columns >= 4) return depthwise_tiles<hn::CappedTag<Sum, 4>>(call);
  depthwise_tiles<hn::CappedTag<Sum, 1>>(call);
}

template <typename Element>
void pack_rows(const PanelSource<Element>& source, SumOf<Element>* panel) {
  using Word = SumOf<Element>;
  const hn::ScalableTag<Word> whole;
  const Index columns = source.columns, width = round_up(columns, kLanesOf<Word>);
  const Index partner = source.partner, step = source.step;
  for (const TermRun& run : source.terms) {
    const Element* row = source.data + run.right * source.pitch;
    for (Index count = run.length; count > 0; --count, row += step, panel += width) {
      if (width > columns) hn::Store(hn::Zero(whole), whole, panel + width - kLanesOf<Word>);
      for_each_piece<Word>(columns, [&](auto tag, Index i) HWY_ATTR {
        if constexpr (std::is_same_v<Element, Bf16Bits>) {
          const auto upper = hn::ShiftLeft<16>(load_bf16_bits(tag, row + partner + i));
          hn::StoreU(hn::BitCast(tag, hn::Or(load_bf16_bits(tag, row + i), upper)), tag, panel + i);
        } else {
          hn::StoreU(hn::LoadU(tag, row + i), tag, panel + i);
        }
      });
    }
  }
}

template <typename Element>
void store_rows(InputOf<SumOf<Element>> sums, Index rows, Index columns, Element* result,
                const Index* result_rows) {
  for (Index r = 0; r < rows; ++r) {
    Element* to = result + result_rows[r];
    for_each_piece<SumOf<Element>>(columns, [&](auto tag, Index i) HWY_ATTR {
      store_rounded(hn::LoadU(tag, sums.row(r) + i), tag, to + i);
    });
  }
}

template <typename Element>
void add_up_rows(InputOf<SumOf<Element>> parts, Index rows, Index columns, Element* result) {
  for_each_piece<SumOf<Element>>(columns, [&](auto tag, Index i) HWY_ATTR {
    auto sum = hn::LoadU(tag, parts.data + i);
    for (Index r = 1; r < rows; ++r) sum = hn::Add(sum, hn::LoadU(tag, parts.row(r) + i));
    store_rounded(sum, tag, result + i);
  });
}

template <typename Element, Factors kFactors>
constexpr WindowKernels<Element> kKernels = {kLanesOf<SumOf<Element>>,
                                             kMostVectors,
                                             dense<SumOf<Element>, kFactors>,
                                             depthwise<Element, Element>,
                                             depthwise<Element, SumOf<Element>>,
                                             pack_rows<Element>,
                                             store_rows<Element>,
                                             add_up_rows<Element>};

using ForEachElement = std::tuple<const WindowKernels<float>*, const WindowKernels<double>*,
                                  const WindowKernels<Bf16Bits>*>;

ForEachElement all_window_kernels() {
  ForEachElement all = {&kKernels<float, Factors::plain>, &kKernels<double, Factors::plain>,
                        &kKernels<Bf16Bits, Factors::pairs>};
#if HWY_TARGET <= HWY_AVX3
  if (multiplies_pairs()) std::get<2>(all) = &kKernels<Bf16Bits, Factors::native_pairs>;
#endif
  return all;
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

HWY_EXPORT(all_window_kernels);
template <typename Element>
const WindowKernels<Element>& window_kernels() {
  return *std::get<const WindowKernels<Element>*>(HWY_DYNAMIC_DISPATCH(all_window_kernels)());
}
template const WindowKernels<float>& window_kernels();
template const WindowKernels<double>& window_kernels();
template const WindowKernels<Bf16Bits>& window_kernels();

}  // namespace systole::detail::kernels
#endif
