#include "cpu/kernels/gelu.hpp"

#include <numbers>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/gelu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/activation-inl.hpp"
#include "cpu/kernels/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

constexpr float kDensityAtZero = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

/// The probability below x, and its derivative.
template <typename Tag>
HWY_INLINE void normal(Tag tag, hn::Vec<Tag> x, hn::Vec<Tag>& below, hn::Vec<Tag>& density) {
  // Beyond the limit the bell is flushed to zero.
  const auto size = at_most(tag, hn::Abs(x), 13.25F), one = hn::Set(tag, 1);
  const auto bell = exp_plus(tag, hn::Mul(hn::Mul(size, size), hn::Set(tag, -0.5F)), 0);
  // The tail is bell * t * P(t). P is a minimax fit, with a relative error of 2.3e-7.
  constexpr float kP[] = {0.035143543F, -0.134998649F, 0.138904095F, -0.003114552F,
                          0.104614981F, 0.10992489F,   0.124860473F, 0.124665305F};
  const auto t = hn::Div(one, hn::MulAdd(size, hn::Set(tag, 0.3125F), one));
  auto p = hn::Set(tag, kP[0]);
#pragma GCC unroll 8
  for (int i = 1; i < 8; ++i) p = hn::MulAdd(p, t, hn::Set(tag, kP[i]));
  const auto tail = hn::Mul(hn::Mul(bell, t), p);
  below = hn::IfThenElse(hn::Lt(x, hn::Zero(tag)), tail, hn::Sub(one, tail));
  density = hn::Mul(bell, hn::Set(tag, kDensityAtZero));
}

/// The same by (1 + tanh(u)) / 2, which is sigmoid(2 u).
template <typename Tag>
HWY_INLINE void nearly_normal(Tag tag, hn::Vec<Tag> x, hn::Vec<Tag>& below, hn::Vec<Tag>& density) {
  constexpr float kLinear = 4 * kDensityAtZero, kCubic = 0.044715F * kLinear;
  const auto square = at_most(tag, hn::Mul(x, x), 1e4F);
  below = sigmoid(tag, hn::Mul(x, hn::MulAdd(square, hn::Set(tag, kCubic), hn::Set(tag, kLinear))));
  density = hn::Mul(hn::Mul(below, hn::Sub(hn::Set(tag, 1), below)),
                    hn::MulAdd(square, hn::Set(tag, 3 * kCubic), hn::Set(tag, kLinear)));
}

template <bool Approximate, bool Gradient>
void gelu_run(const Gelu call, Range own, float* result) {
  for_each_vector(own.size(), [&](auto tag, Index offset) HWY_ATTR {
    const Index i = own.begin + offset;
    const auto x = hn::LoadU(tag, call.x + i);
    auto below = x, density = x;
    Approximate ? nearly_normal(tag, x, below, density) : normal(tag, x, below, density);
    if constexpr (Gradient) {
      // A zero cotangent stays zero, whatever x is.
      const auto d_y = hn::LoadU(tag, call.d_y + i);
      hn::StoreU(hn::IfThenZeroElse(hn::Eq(d_y, hn::Zero(tag)),
                                    hn::Mul(d_y, hn::MulAdd(x, density, below))),
                 tag, result + i);
    } else {
      hn::StoreU(hn::Mul(x, below), tag, result + i);
    }
  });
}

void gelu_range(const Gelu& call, Range own, float* result) {
  constexpr decltype(&gelu_run<false, false>) kRuns[2][2] = {
      {gelu_run<false, false>, gelu_run<false, true>},
      {gelu_run<true, false>, gelu_run<true, true>}};
  kRuns[call.is_approximate][call.d_y != nullptr](call, own, result);
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

HWY_EXPORT(gelu_range);
void gelu(const Gelu& call, float* result, Threads& threads) {
  const Index tasks = fine_task_count(threads, 2 * kCostOfReading * call.size, call.size / kLine);
  parallel_for(threads, tasks, [&](Index task) {
    HWY_DYNAMIC_DISPATCH(gelu_range)(call, share(call.size, task, tasks, kLine), result);
  });
}

}  // namespace systole::detail::kernels
#endif
