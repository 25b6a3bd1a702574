#include "cpu/kernels/elementary.hpp"

#include <cmath>
#include <cstring>
#include <stdexcept>

#include "cpu/kernels/sleef.hpp"
#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/elementary.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Float>
constexpr int kLanes = std::max<int>(hn::MaxLanes(hn::ScalableTag<Float>()), 16 / sizeof(Float));
template <typename Float>
using Library = Sleef<Float, kLanes<Float>>;

/// The magnitudes, besides zero, that SLEEF gets. Beyond them some of its intermediates overflow,
/// or are flushed to zero, so the C library takes over.
template <typename Float>
struct Magnitudes {
  explicit Magnitudes(Elementary function) {
    if (function == Elementary::atan2) least = 1 / greatest;
    if (function == Elementary::sinh || function == Elementary::cosh)
      greatest = sizeof(Float) == 4 ? 88 : 709;
  }

  bool exclude(Float x) const { return std::abs(x) > greatest || (x != 0 && std::abs(x) < least); }

  HWY_INLINE bool exclude_any(const Float* x) const {
    const hn::ScalableTag<Float> tag;
    for (int i = 0; i < kLanes<Float>; i += hn::MaxLanes(tag)) {
      const auto size = hn::Abs(hn::LoadU(tag, x + i));
      const auto is_tiny = hn::And(hn::Gt(size, hn::Zero(tag)), hn::Lt(size, hn::Set(tag, least)));
      if (!hn::AllFalse(tag, hn::Or(is_tiny, hn::Gt(size, hn::Set(tag, greatest))))) return true;
    }
    return false;
  }

  Float least = 0, greatest = 0x1p60;
};

/// One function, both for a vector and for a number.
template <typename Float>
struct Routines {
  using Vector = typename Library<Float>::Vector;

  Vector (*of_vector)(Vector) = nullptr;
  double (*of_number)(double) = nullptr;
  Vector (*of_two_vectors)(Vector, Vector) = nullptr;
};

/// The others are the C library's. Its own `lgamma` writes to a global.
namespace libm {
using ::acos, ::acosh, ::asin, ::asinh, ::atan, ::atanh, ::cbrt, ::cos, ::cosh, ::erf, ::exp2,
    ::expm1, ::log, ::log1p, ::sin, ::sinh, ::tan;

double lgamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}
}  // namespace libm

template <typename Float>
Routines<Float> routines_of(Elementary function) {
  switch (function) {
    case Elementary::atan2:
      return {.of_two_vectors = Library<Float>::atan2};
#define SYSTOLE_CASE(name, ...) \
  case Elementary::name:        \
    return {Library<Float>::name, libm::name};
      SYSTOLE_ELEMENTARY(SYSTOLE_CASE, )
#undef SYSTOLE_CASE
  }
  throw std::invalid_argument("has no such function");
}

/// For whole vectors. A function of one argument has it as both `x` and `second`.
template <typename Float>
void map_vectors(Elementary function, Index size, const Float* x, const Float* second,
                 Float* result) {
  const Routines<Float> f = routines_of<Float>(function);
  const Magnitudes<Float> trusted(function);
  for (Index i = 0; i < size; i += kLanes<Float>) {
    typename Library<Float>::Vector a, b;
    std::memcpy(&a, x + i, sizeof(a));
    std::memcpy(&b, second + i, sizeof(b));
    a = f.of_vector != nullptr ? f.of_vector(a) : f.of_two_vectors(a, b);
    std::memcpy(result + i, &a, sizeof(a));
    if (!trusted.exclude_any(x + i) && (second == x || !trusted.exclude_any(second + i))) continue;
    for (Index j = i; j < i + kLanes<Float>; ++j) {
      if (trusted.exclude(x[j]) || trusted.exclude(second[j]))
        result[j] = f.of_number != nullptr ? f.of_number(x[j]) : std::atan2(x[j], second[j]);
    }
  }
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
