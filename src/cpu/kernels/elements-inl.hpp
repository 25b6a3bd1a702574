// Loads and stores that convert between elements and their `SumOf`.
// Highway includes this once for each instruction set, and toggles the guard in between.
#if defined(SYSTOLE_KERNELS_ELEMENTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SYSTOLE_KERNELS_ELEMENTS_INL
#undef SYSTOLE_KERNELS_ELEMENTS_INL
#else
#define SYSTOLE_KERNELS_ELEMENTS_INL
#endif

#include "cpu/kernels/targets.hpp"

#include <hwy/highway.h>

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/matrix.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The bits of each bf16, in the lower half of a lane.
template <typename Tag>
HWY_INLINE auto load_bf16_bits(Tag /*tag*/, const Bf16Bits* from) {
  return hn::PromoteTo(hn::RebindToUnsigned<Tag>(), hn::LoadU(hn::Rebind<Bf16Bits, Tag>(), from));
}

template <typename Tag, typename Element>
HWY_INLINE hn::Vec<Tag> load_widened(Tag tag, const Element* from) {
  if constexpr (std::is_same_v<Element, Bf16Bits>) {
    return hn::BitCast(tag, hn::ShiftLeft<16>(load_bf16_bits(tag, from)));
  } else {
    return hn::LoadU(tag, from);
  }
}

/// To the nearest, and a tie to even. Arithmetic may keep the payload of an f32's NaN, which
/// rounding could carry into the sign.
template <typename Tag, typename Element>
HWY_INLINE void store_rounded(hn::Vec<Tag> value, Tag tag, Element* to) {
  if constexpr (std::is_same_v<Element, Bf16Bits>) {
    const hn::RebindToUnsigned<Tag> words;
    const hn::Rebind<Bf16Bits, Tag> halves;
    const auto bits = hn::BitCast(words, value);
    const auto is_odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::ShiftRight<16>(hn::Add(hn::Add(bits, is_odd), hn::Set(words, 0x7fff)));
    const auto is_number = hn::RebindMask(words, hn::Eq(value, value));
    hn::StoreU(hn::TruncateTo(halves, hn::IfThenElse(is_number, rounded, hn::Set(words, 0x7fc0))),
               halves, to);
  } else {
    hn::StoreU(value, tag, to);
  }
}

/// As in XLA, a NaN wins, and -0 is less than +0. The processor's own may do neither.
template <bool IsMaximum, typename Vector>
HWY_INLINE Vector extremum(Vector a, Vector b) {
  const auto wins = hn::Or(IsMaximum ? hn::Gt(b, a) : hn::Lt(b, a), hn::Not(hn::Eq(b, b)));
  return hn::IfThenElse(wins, b,
                        hn::IfThenElse(hn::Eq(a, b), IsMaximum ? hn::And(a, b) : hn::Or(a, b), a));
}

/// The body takes (tag, index): whole vectors, then four lanes at a time, then single ones.
template <typename Sum, typename Body>
HWY_INLINE void for_each_piece(Index size, Body body) {
  constexpr Index kWhole = hn::MaxLanes(hn::ScalableTag<Sum>());
  Index i = 0;
  for (; i + kWhole <= size; i += kWhole) body(hn::ScalableTag<Sum>(), i);
  if constexpr (kWhole > 4) {
    for (; i + 4 <= size; i += 4) body(hn::CappedTag<Sum, 4>(), i);
  }
  for (; i < size; ++i) body(hn::CappedTag<Sum, 1>(), i);
}

}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
