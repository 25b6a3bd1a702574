#include "cpu/kernels/cross_entropy.hpp"

#include <cmath>
#include <limits>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/cross_entropy.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/activation-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

/// A row's greatest logit, and the sum of exp(logit - greatest).
struct Softmax {
  float greatest, total;
};

// A row is at least one vector long. Its last vector ends with it, and may overlap the one before.

template <typename Tag>
HWY_INLINE hn::Vec<Tag> weights(Tag tag, const float* logits, float greatest) {
  const auto below = hn::Sub(hn::Set(tag, greatest), hn::LoadU(tag, logits));
  return exp_plus(tag, hn::Neg(at_most(tag, below, 88)), 0);
}

template <typename Tag>
HWY_INLINE Softmax summarize(Tag tag, const float* logits, Index classes) {
  constexpr Index kLanes = hn::MaxLanes(Tag());
  const Index last = classes - kLanes;
  auto most = hn::LoadU(tag, logits + last);
  for (Index i = 0; i < last; i += kLanes) most = hn::Max(most, hn::LoadU(tag, logits + i));
  const float greatest = hn::GetLane(hn::MaxOfLanes(tag, most));

  const auto overlap = hn::FirstN(tag, round_up(last, kLanes) - last);
  auto total = hn::IfThenZeroElse(overlap, weights(tag, logits + last, greatest));
  for (Index i = 0; i < last; i += kLanes)
    total = hn::Add(total, weights(tag, logits + i, greatest));
  return {greatest, hn::GetLane(hn::SumOfLanes(tag, total))};
}

/// Without `d_losses`, `result` is the losses; with them, it is d_logits.
template <typename Tag>
void run_rows(Tag tag, const CrossEntropy& call, Range rows, const float* d_losses, float* result) {
  constexpr Index kLanes = hn::MaxLanes(Tag());
  for (Index row = rows.begin; row < rows.end; ++row) {
    const float* logits = call.logits + row * call.classes;
    const Index label = call.labels[row];
    const bool known = label >= 0 && label < call.classes;
    const auto [greatest, total] = summarize(tag, logits, call.classes);
    if (d_losses == nullptr) {
      result[row] = known ? std::log(total) - (logits[label] - greatest)
                          : std::numeric_limits<float>::quiet_NaN();
      continue;
    }
    float* d_logits = result + row * call.classes;
    if (!known || d_losses[row] == 0) {
      std::fill_n(d_logits, call.classes, 0.0F);
      continue;
    }
    const auto scale = hn::Set(tag, d_losses[row] / total);
    for (Index i = 0; i < call.classes; i += kLanes) {
      const Index start = std::min(i, call.classes - kLanes);
      hn::StoreU(hn::Mul(scale, weights(tag, logits + start, greatest)), tag, d_logits + start);
    }
    d_logits[label] -= d_losses[row];
  }
}

void cross_entropy_rows(const CrossEntropy& call, Range rows, const float* d_losses,
                        float* result) {
  using Wide = hn::ScalableTag<float>;
  if (call.classes >= static_cast<Index>(hn::MaxLanes(Wide()))) {
    run_rows(Wide(), call, rows, d_losses, result);
  } else if (call.classes >= 4) {
    run_rows(hn::CappedTag<float, 4>(), call, rows, d_losses, result);
  } else {
    run_rows(hn::CappedTag<float, 1>(), call, rows, d_losses, result);
  }
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {
namespace {

HWY_EXPORT(cross_entropy_rows);

void run(const CrossEntropy& call, const float* d_losses, float* result, Threads& threads) {
  constexpr Index kCostOfExp = 32;
  const Index tasks = task_count(threads, kCostOfExp * call.rows * call.classes, call.rows);
  parallel_for(threads, tasks, [&](Index task) {
    HWY_DYNAMIC_DISPATCH(cross_entropy_rows)(call, share(call.rows, task, tasks), d_losses, result);
  });
}

}  // namespace

void cross_entropy(const CrossEntropy& call, float* losses, Threads& threads) {
  run(call, nullptr, losses, threads);
}

void cross_entropy_gradient(const CrossEntropy& call, const float* d_losses, float* d_logits,
                            Threads& threads) {
  run(call, d_losses, d_logits, threads);
}

}  // namespace systole::detail::kernels
#endif
