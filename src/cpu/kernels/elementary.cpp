#include "cpu/kernels/elementary.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "cpu/kernels/sleef.hpp"
#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/elementary.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/elementary-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

template <typename Float>
constexpr int kLanes = std::max<int>(hn::MaxLanes(hn::ScalableTag<Float>()), 16 / sizeof(Float));
template <typename Float>
using Library = Sleef<Float, kLanes<Float>>;

/// The arguments that vectors get. For others some of their intermediates overflow, or are flushed
/// to zero, so the C library takes over. It also has the more accurate `lgamma` of negative
/// numbers.
template <typename Float>
struct Domain {
  using Limits = std::numeric_limits<Float>;

  explicit Domain(Elementary function) {
    if (takes_two(function)) least = 1 / greatest;
    if (function == Elementary::sinh || function == Elementary::cosh)
      greatest = sizeof(Float) == 4 ? 88 : 709;
    if (function == Elementary::exp) greatest = Limits::infinity();
    lowest = function == Elementary::lgamma ? 0 : -greatest;
  }

  bool excludes(Float x) const {
    return x < lowest || x > greatest || (x != 0 && std::abs(x) < least);
  }

  HWY_INLINE bool excludes_any(const Float* values) const {
    const hn::ScalableTag<Float> tag;
    for (int i = 0; i < kLanes<Float>; i += hn::MaxLanes(tag)) {
      const auto x = hn::LoadU(tag, values + i);
      const auto is_tiny =
          hn::And(hn::Ne(x, hn::Zero(tag)), hn::Lt(hn::Abs(x), hn::Set(tag, least)));
      const auto is_far =
          hn::Or(hn::Lt(x, hn::Set(tag, lowest)), hn::Gt(x, hn::Set(tag, greatest)));
      if (!hn::AllFalse(tag, hn::Or(is_tiny, is_far))) return true;
    }
    return false;
  }

  Float lowest, greatest = 0x1p60;
  /// In magnitude, besides zero.
  Float least = 8 * Limits::min() / Limits::epsilon();
};

/// One function, both for a vector and for a number.
template <typename Float>
struct Routines {
  using Vector = typename Library<Float>::Vector;

  Vector (*of_vector)(Vector) = nullptr;
  double (*of_number)(double) = nullptr;
  Vector (*of_two_vectors)(Vector, Vector) = nullptr;
  double (*of_two_numbers)(double, double) = nullptr;
};

/// The others are the C library's. Its own `lgamma` writes to a global.
namespace libm {
using ::acos, ::acosh, ::asin, ::asinh, ::atan, ::atanh, ::cbrt, ::cos, ::cosh, ::erf, ::exp,
    ::exp2, ::expm1, ::log, ::log1p, ::sin, ::sinh, ::tan;

double lgamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}
}  // namespace libm

template <typename Float>
Routines<Float> routines_of(Elementary function) {
  switch (function) {
    case Elementary::atan2:
      return {.of_two_vectors = Library<Float>::atan2, .of_two_numbers = ::atan2};
    case Elementary::fmod:
      return {.of_two_vectors = Library<Float>::fmod, .of_two_numbers = ::fmod};
#define SYSTOLE_CASE(name, ...) \
  case Elementary::name:        \
    return {Library<Float>::name, libm::name};
      SYSTOLE_ELEMENTARY(SYSTOLE_CASE, )
#undef SYSTOLE_CASE
  }
  throw std::invalid_argument("has no such function");
}

/// For whole vectors. A function of one argument has it as both `x` and `second`. `ours` takes a
/// place in them, and tells whether it has done the vector there. If not, SLEEF does.
template <typename Float, typename Ours>
void map_vectors_with(Elementary function, Index size, const Float* x, const Float* second,
                      Float* result, Ours ours) {
  const Routines<Float> f = routines_of<Float>(function);
  const Domain<Float> domain(function);
  for (Index i = 0; i < size; i += kLanes<Float>) {
    if (hn::MaxLanes(hn::ScalableTag<Float>()) < kLanes<Float> || !ours(i)) {
      typename Library<Float>::Vector a, b;
      std::memcpy(&a, x + i, sizeof(a));
      std::memcpy(&b, second + i, sizeof(b));
      a = f.of_vector != nullptr ? f.of_vector(a) : f.of_two_vectors(a, b);
      std::memcpy(result + i, &a, sizeof(a));
    }
    if (!domain.excludes_any(x + i) && (second == x || !domain.excludes_any(second + i))) continue;
    for (Index j = i; j < i + kLanes<Float>; ++j) {
      if (domain.excludes(x[j]) || domain.excludes(second[j]))
        result[j] = f.of_number != nullptr ? f.of_number(x[j]) : f.of_two_numbers(x[j], second[j]);
    }
  }
}

template <bool IsSine>
HWY_INLINE bool hyperbolic_by_doubles(const float* x, float* result) {
  const hn::ScalableTag<double> wide;
  const hn::Rebind<float, decltype(wide)> half;
  for (int i = 0; i < kLanes<float>; i += hn::MaxLanes(wide)) {
    const auto y = rough_hyperbolic<IsSine>(wide, hn::PromoteTo(wide, hn::LoadU(half, x + i)));
    hn::StoreU(hn::DemoteTo(half, y), half, result + i);
  }
  return true;
}

template <typename Float>
void map_vectors(Elementary function, Index size, const Float* x, const Float* second,
                 Float* result) {
  const hn::ScalableTag<Float> tag;
  const auto with = [&](auto ours)
                        HWY_ATTR { map_vectors_with(function, size, x, second, result, ours); };
  const auto applying = [&](auto f) HWY_ATTR {
    with([=](Index i) HWY_ATTR {
      hn::StoreU(f(hn::LoadU(tag, x + i)), tag, result + i);
      return true;
    });
  };
  if (function == Elementary::atan)
    return applying([=](auto a) HWY_ATTR { return arc_tangent(tag, a); });
  if (function == Elementary::log)
    return applying([=](auto a) HWY_ATTR { return logarithm(tag, a, hn::Zero(tag)); });
  if (function == Elementary::log1p)
    return applying([=](auto a) HWY_ATTR { return logarithm_of_one_plus(tag, a); });
  if (function == Elementary::fmod) {
    return with([=](Index i) HWY_ATTR {
      return try_remainder(tag, hn::LoadU(tag, x + i), hn::LoadU(tag, second + i), result + i);
    });
  }
  if constexpr (std::is_same_v<Float, float>) {
    if (function == Elementary::sinh)
      return with([=](Index i) HWY_ATTR { return hyperbolic_by_doubles<true>(x + i, result + i); });
    if (function == Elementary::cosh)
      return with([=](Index i)
                      HWY_ATTR { return hyperbolic_by_doubles<false>(x + i, result + i); });
  }
  with([](Index /*place*/) { return false; });
}

template <typename Float>
void map_range(const ElementaryCall<Float>& call, Range own, Float* result) {
  const Float* second = call.second != nullptr ? call.second : call.x;
  const Index rest = own.size() % kLanes<Float>, end = own.end - rest;
  map_vectors(call.function, end - own.begin, call.x + own.begin, second + own.begin,
              result + own.begin);
  if (rest == 0) return;
  Float last[3][kLanes<Float>] = {};
  std::copy_n(call.x + end, rest, last[0]);
  std::copy_n(second + end, rest, last[1]);
  map_vectors(call.function, kLanes<Float>, last[0], last[1], last[2]);
  std::copy_n(last[2], rest, result + end);
}

void map_floats(const ElementaryCall<float>& call, Range own, float* result) {
  map_range(call, own, result);
}

void map_doubles(const ElementaryCall<double>& call, Range own, double* result) {
  map_range(call, own, result);
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

HWY_EXPORT(map_floats);
HWY_EXPORT(map_doubles);

template <typename Float>
void elementary(const ElementaryCall<Float>& call, Float* result, Threads& threads) {
  constexpr Index kMultiplyAdds = 12 * sizeof(Float);
  const Index tasks = fine_task_count(threads, kMultiplyAdds * call.size, call.size / kLine);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(call.size, task, tasks, kLine);
    if constexpr (std::is_same_v<Float, float>) {
      HWY_DYNAMIC_DISPATCH(map_floats)(call, own, result);
    } else {
      HWY_DYNAMIC_DISPATCH(map_doubles)(call, own, result);
    }
  });
}
template void elementary(const ElementaryCall<float>&, float*, Threads&);
template void elementary(const ElementaryCall<double>&, double*, Threads&);

}  // namespace systole::detail::kernels
#endif
