// Vector sigmoid and tanh: good to a few ulp, saturating, and NaN for NaN.
// Highway includes this once for each instruction set, and toggles the guard in between.
#if defined(SYSTOLE_KERNELS_ACTIVATION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SYSTOLE_KERNELS_ACTIVATION_INL
#undef SYSTOLE_KERNELS_ACTIVATION_INL
#else
#define SYSTOLE_KERNELS_ACTIVATION_INL
#endif

#include "cpu/kernels/targets.hpp"

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Unlike `hn::Min`, this keeps a NaN on every instruction set.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> at_most(Tag tag, hn::Vec<Tag> x, float limit) {
  return hn::IfThenElse(hn::Gt(x, hn::Set(tag, limit)), hn::Set(tag, limit), x);
}

/// exp(x) + offset for |x| <= 88. An offset of -1 loses nothing to cancellation near 0.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> exp_plus(Tag tag, hn::Vec<Tag> x, float offset) {
  // x = n ln 2 + r. Adding 1.5 * 2^23 rounds to an integer, and leaves n + 127 in the lowest bits.
  const auto rounder = hn::Set(tag, 0x1.8p23F + 127);
  const auto biased = hn::MulAdd(x, hn::Set(tag, 1.44269504F), rounder);
  const auto n = hn::Sub(biased, rounder);
  const auto scale =
      hn::BitCast(tag, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Tag>(), biased)));
  // The first part of ln 2 is short enough for its product with n to be exact.
  auto r = hn::NegMulAdd(n, hn::Set(tag, 0x1.62e4p-1F), x);
  r = hn::NegMulAdd(n, hn::Set(tag, 1.42860682e-6F), r);
  // Taylor's series for exp(r) - 1: with |r| <= ln 2 / 2 the first term left out is below 2^-27.
  auto series = hn::MulAdd(hn::Set(tag, 1.0F / 5040), r, hn::Set(tag, 1.0F / 720));
  series = hn::MulAdd(series, r, hn::Set(tag, 1.0F / 120));
  series = hn::MulAdd(series, r, hn::Set(tag, 1.0F / 24));
  series = hn::MulAdd(series, r, hn::Set(tag, 1.0F / 6));
  series = hn::MulAdd(series, r, hn::Set(tag, 0.5F));
  series = hn::MulAdd(series, hn::Mul(r, r), r);
  return hn::MulAdd(scale, series, hn::Add(scale, hn::Set(tag, offset)));
}

template <typename Tag>
HWY_INLINE hn::Vec<Tag> sigmoid(Tag tag, hn::Vec<Tag> x) {
  // 1 / exp(88) is denormal, and so is flushed to exactly 0.
  const auto exponent = at_most(tag, hn::Neg(at_most(tag, x, 20)), 88);
  return hn::Div(hn::Set(tag, 1), exp_plus(tag, exponent, 1));
}

template <typename Tag>
HWY_INLINE hn::Vec<Tag> tanh(Tag tag, hn::Vec<Tag> x) {
  const auto size = at_most(tag, hn::Abs(x), 10);
  const auto growth = exp_plus(tag, hn::Add(size, size), -1);
  return hn::CopySignToAbs(hn::Div(growth, hn::Add(growth, hn::Set(tag, 2))), x);
}

}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
