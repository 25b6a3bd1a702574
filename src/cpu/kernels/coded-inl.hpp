// Loading vectors of floats from each `Coding`.
// Highway includes this once for each instruction set, and toggles the guard in between.
#if defined(SYSTOLE_KERNELS_CODED_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SYSTOLE_KERNELS_CODED_INL
#undef SYSTOLE_KERNELS_CODED_INL
#else
#define SYSTOLE_KERNELS_CODED_INL
#endif

#include "cpu/kernels/coded.hpp"
#include "cpu/kernels/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {

struct RoundedFloat {
  float value;
};

template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_floats(Tag tag, const float* from) {
  return hn::LoadU(tag, from);
}

/// To the nearest, and in a tie to the even one.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_floats(Tag tag, const RoundedFloat* from) {
  const hn::RebindToUnsigned<Tag> words;
  const auto x = hn::LoadU(tag, &from->value);
  const auto bits = hn::BitCast(words, x);
  const auto half =
      hn::Add(hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1)), hn::Set(words, 0x7fff));
  // A carry could make a NaN a number.
  const auto raised = hn::IfThenElse(hn::RebindMask(words, hn::Eq(x, x)), hn::Add(bits, half),
                                     hn::Set(words, 0x7fc00000));
  return hn::BitCast(tag, hn::And(raised, hn::Set(words, 0xffff0000)));
}

template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_floats(Tag tag, const hwy::bfloat16_t* from) {
  return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<hwy::bfloat16_t, Tag>(), from));
}

template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_floats(Tag tag, const hwy::float16_t* from) {
  const auto x = hn::PromoteTo(tag, hn::LoadU(hn::Rebind<hwy::float16_t, Tag>(), from));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return x;
#else
  // Where Highway has no instruction, it reads the exponent of inf and NaN as that of 2^16.
  const auto infinity = hn::BitCast(tag, hn::Set(hn::RebindToUnsigned<Tag>(), 0x7f800000));
  return hn::IfThenElse(hn::Ge(hn::Abs(x), hn::Set(tag, 65536)), hn::Or(x, infinity), x);
#endif
}

template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_floats(Tag tag, const std::int8_t* from) {
  return hn::ConvertTo(tag, hn::PromoteTo(hn::RebindToSigned<Tag>(),
                                          hn::LoadU(hn::Rebind<std::int8_t, Tag>(), from)));
}

/// Calls `visit` with the elements as a `Matrix` of their own type.
template <typename Visit>
HWY_INLINE void with_elements(const Coded& matrix, Visit visit) {
  const auto as = [&]<typename T>(const T* /*type*/) HWY_ATTR {
    visit(Matrix<const T>{static_cast<const T*>(matrix.data), matrix.stride});
  };
  switch (matrix.coding) {
    case Coding::f32:
      return as(static_cast<const float*>(nullptr));
    case Coding::rounded:
      return as(static_cast<const RoundedFloat*>(nullptr));
    case Coding::bf16:
      return as(static_cast<const hwy::bfloat16_t*>(nullptr));
    case Coding::f16:
      return as(static_cast<const hwy::float16_t*>(nullptr));
    case Coding::i8:
      return as(static_cast<const std::int8_t*>(nullptr));
  }
}

}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
