#include "cpu/kernels/score_softmax.hpp"

#include <limits>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/score_softmax.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/activation-inl.hpp"
#include "cpu/kernels/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

/// A vector of a row, with `filler` in the lanes from `visible` on.
HWY_INLINE hn::Vec<Wide> hiding(hn::Vec<Wide> x, Index first, Index visible, float filler) {
  if (first + kWide <= visible) return x;
  return hn::IfThenElse(hn::FirstN(Wide(), visible - first), x, hn::Set(Wide(), filler));
}

HWY_INLINE void zero_from(float* row, Index first, Index columns) {
  for (Index i = round_up(first, kWide); i < columns; i += kWide)
    hn::Store(hn::Zero(Wide()), Wide(), row + i);
}

void softmax_rows(const Scores& scores) {
  constexpr float kNever = -std::numeric_limits<float>::infinity();
  const Wide tag;
  for (Index r = 0; r < scores.rows; ++r) {
    float* row = scores.values.row(r);
    const Index visible = std::min(scores.first_visible + r, scores.columns);
    auto most = hn::Set(tag, kNever);
    for (Index i = 0; i < visible; i += kWide) {
      const auto scaled =
          hiding(hn::Mul(hn::Load(tag, row + i), hn::Set(tag, scores.scale)), i, visible, kNever);
      hn::Store(scaled, tag, row + i);
      most = hn::Max(most, scaled);
    }
    most = hn::MaxOfLanes(tag, most);
    auto total = hn::Zero(tag);
    // exp(-88) is denormal, and so is flushed to exactly 0.
    for (Index i = 0; i < visible; i += kWide) {
      const auto weight =
          exp_plus(tag, hn::Neg(at_most(tag, hn::Sub(most, hn::Load(tag, row + i)), 88)), 0);
      hn::Store(weight, tag, row + i);
      total = hn::Add(total, weight);
    }
    total = hn::SumOfLanes(tag, total);
    if (scores.summaries.data != nullptr) {
      scores.summaries.row(r)[0] = hn::GetLane(most);
      scores.summaries.row(r)[1] = hn::GetLane(total);
    }
    const auto share = hn::Div(hn::Set(tag, 1), total);
    for (Index i = 0; i < visible; i += kWide)
      hn::Store(hn::Mul(hn::Load(tag, row + i), share), tag, row + i);
    zero_from(row, visible, scores.columns);
  }
}

void pull_back_softmax_rows(const Scores& shares, Output cotangents) {
  const Wide tag;
  for (Index r = 0; r < shares.rows; ++r) {
    const float* share = shares.values.row(r);
    float* row = cotangents.row(r);
    const Index visible = std::min(shares.first_visible + r, shares.columns);
    auto mean = hn::Zero(tag);
    for (Index i = 0; i < visible; i += kWide)
      mean =
          hn::MulAdd(hn::Load(tag, share + i), hiding(hn::Load(tag, row + i), i, visible, 0), mean);
    mean = hn::SumOfLanes(tag, mean);
    for (Index i = 0; i < visible; i += kWide) {
      const auto weight = hn::Mul(hn::Load(tag, share + i), hn::Set(tag, shares.scale));
      hn::Store(hiding(hn::Mul(weight, hn::Sub(hn::Load(tag, row + i), mean)), i, visible, 0), tag,
                row + i);
    }
    zero_from(row, visible, shares.columns);
  }
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

HWY_EXPORT(softmax_rows);
void softmax_in_place(const Scores& scores) { HWY_DYNAMIC_DISPATCH(softmax_rows)(scores); }

HWY_EXPORT(pull_back_softmax_rows);
void pull_back_softmax(const Scores& shares, Output cotangents) {
  HWY_DYNAMIC_DISPATCH(pull_back_softmax_rows)(shares, cotangents);
}

}  // namespace systole::detail::kernels
#endif
