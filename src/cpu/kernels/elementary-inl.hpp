// The elementary functions for which SLEEF's accurate versions take two to four times as long as
// these. Each is good to about an ulp, within the `Domain` of elementary.cpp. The
// polynomials are Chebyshev fits.
// Highway includes this once for each instruction set, and toggles the guard in between.
#if defined(SYSTOLE_KERNELS_ELEMENTARY_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SYSTOLE_KERNELS_ELEMENTARY_INL
#undef SYSTOLE_KERNELS_ELEMENTARY_INL
#else
#define SYSTOLE_KERNELS_ELEMENTARY_INL
#endif

#include "cpu/kernels/targets.hpp"

#include <hwy/highway.h>

#include <limits>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Tag>
constexpr bool kHoldsFloats = std::is_same_v<hn::TFromD<Tag>, float>;

template <typename Tag>
HWY_INLINE hn::Vec<Tag> filled(Tag tag, double value) {
  return hn::Set(tag, static_cast<hn::TFromD<Tag>>(value));
}

/// The highest coefficient comes first.
template <typename Tag, typename... Others>
HWY_INLINE hn::Vec<Tag> polynomial(Tag tag, hn::Vec<Tag> x, double highest, Others... others) {
  auto sum = filled(tag, highest);
  ((sum = hn::MulAdd(sum, x, filled(tag, others))), ...);
  return sum;
}

/// atan(a) = atan(c) + atan((a - c) / (1 + a c)), with c the nearest of 0, 1/2, 1, 3/2 and
/// infinity.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> arc_tangent(Tag tag, hn::Vec<Tag> x) {
  const auto a = hn::Abs(x), one = filled(tag, 1);
  auto c = hn::Zero(tag), high = c, low = c;
  const auto above = [&](double limit, double centre, double angle, double rest) HWY_ATTR {
    const auto is_above = hn::Gt(a, filled(tag, limit));
    const double rounded = static_cast<hn::TFromD<Tag>>(angle);
    c = hn::IfThenElse(is_above, filled(tag, centre), c);
    high = hn::IfThenElse(is_above, filled(tag, rounded), high);
    low = hn::IfThenElse(is_above, filled(tag, angle - rounded + rest), low);
    return is_above;
  };
  above(7.0 / 16, 0.5, 0x1.dac670561bb4fp-2, 0x1.a2b7f222f65e2p-56);
  above(11.0 / 16, 1, 0x1.921fb54442d18p-1, 0x1.1a62633145c07p-55);
  above(19.0 / 16, 1.5, 0x1.f730bd281f69bp-1, 0x1.007887af0cbbdp-56);
  const auto is_far = above(39.0 / 16, 0, 0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54);
  const auto t = hn::Div(hn::IfThenElse(is_far, hn::Neg(one), hn::Sub(a, c)),
                         hn::IfThenElse(is_far, a, hn::MulAdd(a, c, one)));
  const auto z = hn::Mul(t, t);
  const auto series =
      kHoldsFloats<Tag>
          ? polynomial(tag, z, -0.0621581142, 0.106683855, -0.14256575, 0.199993147, -0.333333307)
          : polynomial(tag, z, 0.014773184616983806, -0.033128134256069586, 0.04492259293193656,
                       -0.052166797393136559, 0.058769464567550611, -0.06666241923359964,
                       0.07692285554889286, -0.090909083556025921, 0.11111111096645038,
                       -0.14285714285566806, 0.1999999999999941, -0.33333333333333331);
  return hn::CopySign(hn::Add(high, hn::Add(t, hn::MulAdd(hn::Mul(t, z), series, low))), x);
}

/// log(x) + tail. With x = 2^k (1 + f) and s = f / (2 + f), log(1 + f) is 2 atanh(s).
template <typename Tag>
HWY_INLINE hn::Vec<Tag> logarithm(Tag tag, hn::Vec<Tag> x, hn::Vec<Tag> tail) {
  using Limits = std::numeric_limits<hn::TFromD<Tag>>;
  constexpr int kMantissa = Limits::digits - 1;
  const hn::RebindToUnsigned<Tag> words;
  const auto bits_of = [&](double value)
                           HWY_ATTR { return hn::BitCast(words, filled(tag, value)); };
  const auto root = bits_of(std::numbers::sqrt2 / 2);
  const auto field =
      hn::ShiftRight<kMantissa>(hn::Add(hn::BitCast(words, x), hn::Sub(bits_of(1), root)));
  const auto power = hn::Sub(hn::ShiftLeft<kMantissa>(field), bits_of(1));
  const auto f = hn::Sub(hn::BitCast(tag, hn::Sub(hn::BitCast(words, x), power)), filled(tag, 1));
  // The last place of this number is 1, so its lowest bits hold an integer.
  constexpr double kWhole = 1 / Limits::epsilon();
  const auto k = hn::Sub(hn::BitCast(tag, hn::Or(field, bits_of(kWhole))),
                         filled(tag, kWhole + Limits::max_exponent - 1));
  const auto s = hn::Div(f, hn::Add(f, filled(tag, 2))), z = hn::Mul(s, s);
  const auto series =
      kHoldsFloats<Tag> ? polynomial(tag, z, 0.233316145, 0.285507786, 0.400001222, 0.666666666)
                        : polynomial(tag, z, 0.14617807153417325, 0.15331611722055008,
                                     0.18182892432536871, 0.22222211089379496, 0.28571428626253836,
                                     0.39999999999898889, 0.66666666666666696);
  // 2 s = f - h + s h. The first part of ln 2 is short enough for its product with k to be exact.
  const auto h = hn::Mul(hn::Mul(f, f), filled(tag, 0.5));
  const auto small = hn::MulAdd(s, hn::MulAdd(z, series, h),
                                hn::MulAdd(k, filled(tag, 1.4286068203094172321e-6), tail));
  const auto y = hn::MulAdd(k, filled(tag, 0x1.62e4p-1), hn::Sub(f, hn::Sub(h, small)));
  const auto otherwise = hn::IfThenElse(hn::Eq(x, hn::Zero(tag)), hn::Set(tag, -Limits::infinity()),
                                        hn::Set(tag, Limits::quiet_NaN()));
  return hn::IfThenElse(hn::Gt(x, hn::Zero(tag)), y, otherwise);
}

template <typename Tag>
HWY_INLINE hn::Vec<Tag> logarithm_of_one_plus(Tag tag, hn::Vec<Tag> x) {
  const auto one = filled(tag, 1), sum = hn::Add(x, one);
  const auto lost = hn::Sub(hn::Min(x, one), hn::Sub(sum, hn::Max(x, one)));
  return hn::IfThenElse(hn::Eq(x, hn::Zero(tag)), x, logarithm(tag, sum, hn::Div(lost, sum)));
}

/// Of doubles up to 88, and only to the precision of a float.
template <bool IsSine, typename Tag>
HWY_INLINE hn::Vec<Tag> rough_hyperbolic(Tag tag, hn::Vec<Tag> x) {
  // |x| = n ln 2 + r. Adding 1.5 * 2^52 leaves n + 1022 in the lowest bits.
  const hn::RebindToUnsigned<Tag> words;
  const auto rounder = filled(tag, 0x1.8p52 + 1022);
  const auto biased = hn::MulAdd(hn::Abs(x), filled(tag, std::numbers::log2e), rounder);
  const auto r =
      hn::NegMulAdd(hn::Sub(biased, rounder), filled(tag, std::numbers::ln2), hn::Abs(x));
  const auto bits = hn::ShiftLeft<52>(hn::BitCast(words, biased));
  const auto up = hn::BitCast(tag, bits);
  const auto down = hn::BitCast(tag, hn::Sub(hn::Set(words, std::uint64_t{2044} << 52), bits));
  const auto z = hn::Mul(r, r);
  const auto even = polynomial(tag, z, 1.0 / 720, 1.0 / 24, 0.5, 1.0);
  const auto odd = hn::Mul(r, polynomial(tag, z, 1.0 / 5040, 1.0 / 120, 1.0 / 6, 1.0));
  const auto y = hn::MulAdd(hn::Add(up, down), IsSine ? odd : even,
                            hn::Mul(hn::Sub(up, down), IsSine ? even : odd));
  return IsSine ? hn::CopySign(y, x) : y;
}

/// C's `fmod`, unless a quotient is too large to be exact, or the processor would round a product.
template <typename Tag>
HWY_INLINE bool try_remainder(Tag tag, hn::Vec<Tag> x, hn::Vec<Tag> y, hn::TFromD<Tag>* result) {
  const auto a = hn::Abs(x), b = hn::Abs(y), quotient = hn::Div(a, b);
  const auto limit = filled(tag, 1 / std::numeric_limits<hn::TFromD<Tag>>::epsilon());
  if (!HWY_NATIVE_FMA || !hn::AllTrue(tag, hn::Lt(quotient, limit))) return false;
  // The quotient may have been rounded up to the next integer.
  const auto rest = hn::NegMulAdd(hn::Floor(quotient), b, a);
  const auto size = hn::IfThenElse(hn::Lt(rest, hn::Zero(tag)), hn::Add(rest, b), rest);
  hn::StoreU(hn::CopySign(size, x), tag, result);
  return true;
}

}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
