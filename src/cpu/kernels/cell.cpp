#include "cpu/kernels/cell.hpp"

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/cell.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/activation-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

/// Calls `Pass::apply` on each vector of one row's units, with narrower vectors at the end.
template <typename Pass, typename Step>
HWY_INLINE void for_each_vector(const Step& step, Index row) {
  using Wide = hn::ScalableTag<float>;
  using Narrow = hn::CappedTag<float, 4>;
  constexpr Index kWide = hn::MaxLanes(Wide());
  constexpr Index kNarrow = hn::MaxLanes(Narrow());
  const Index hidden = step.hidden;
  float* gates = step.gates + row * 4 * hidden;
  const Index start = row * hidden;
  Index unit = 0;
  for (; unit + kWide <= hidden; unit += kWide) {
    Pass::apply(Wide(), step, gates + unit, start + unit);
  }
  for (; unit + kNarrow <= hidden; unit += kNarrow) {
    Pass::apply(Narrow(), step, gates + unit, start + unit);
  }
  for (; unit < hidden; ++unit) {
    Pass::apply(hn::CappedTag<float, 1>(), step, gates + unit, start + unit);
  }
}

struct UpdateCell {
  template <typename Tag>
  static HWY_INLINE void apply(Tag tag, const CellStep& step, float* gates, Index at) {
    const auto i = sigmoid(tag, hn::LoadU(tag, gates));
    const auto f = sigmoid(tag, hn::LoadU(tag, gates + step.hidden));
    const auto g = tanh(tag, hn::LoadU(tag, gates + 2 * step.hidden));
    const auto cell = hn::MulAdd(f, hn::LoadU(tag, step.previous_cell + at), hn::Mul(i, g));
    hn::StoreU(i, tag, gates);
    hn::StoreU(f, tag, gates + step.hidden);
    hn::StoreU(g, tag, gates + 2 * step.hidden);
    hn::StoreU(cell, tag, step.cell + at);
  }
};

struct EmitOutput {
  template <typename Tag>
  static HWY_INLINE void apply(Tag tag, const CellStep& step, float* gates, Index at) {
    const auto o = sigmoid(tag, hn::LoadU(tag, gates + 3 * step.hidden));
    const auto output = hn::Mul(o, tanh(tag, hn::LoadU(tag, step.cell + at)));
    hn::StoreU(o, tag, gates + 3 * step.hidden);
    hn::StoreU(output, tag, step.output + at);
  }
};

struct PullBack {
  template <typename Tag>
  static HWY_INLINE void apply(Tag tag, const CellGradient& step, float* gates, Index at) {
    const auto one = hn::Set(tag, 1);
    const auto i = hn::LoadU(tag, gates);
    const auto f = hn::LoadU(tag, gates + step.hidden);
    const auto g = hn::LoadU(tag, gates + 2 * step.hidden);
    const auto o = hn::LoadU(tag, gates + 3 * step.hidden);
    const auto previous = hn::LoadU(tag, step.previous_cell + at);
    const auto squashed = tanh(tag, hn::LoadU(tag, step.cell + at));
    const auto d_squashed =
        hn::Mul(hn::Add(hn::LoadU(tag, step.d_output + at), hn::LoadU(tag, step.d_state + at)), o);
    const auto d_cell = hn::MulAdd(d_squashed, hn::NegMulAdd(squashed, squashed, one),
                                   hn::LoadU(tag, step.d_cell + at));
    const auto d_g = hn::Mul(d_cell, i);
    const auto d_previous = hn::Mul(d_cell, f);
    hn::StoreU(hn::Mul(hn::Mul(d_g, g), hn::Sub(one, i)), tag, gates);
    hn::StoreU(hn::Mul(hn::Mul(d_previous, previous), hn::Sub(one, f)), tag, gates + step.hidden);
    hn::StoreU(hn::Mul(d_g, hn::NegMulAdd(g, g, one)), tag, gates + 2 * step.hidden);
    hn::StoreU(hn::Mul(hn::Mul(d_squashed, squashed), hn::Sub(one, o)), tag,
               gates + 3 * step.hidden);
    hn::StoreU(d_previous, tag, step.d_cell + at);
  }
};

void step_rows(const CellStep& step) {
  // Two passes halve the chain of dependent operations, so that more iterations overlap.
  for (Index row = 0; row < step.rows; ++row) {
    for_each_vector<UpdateCell>(step, row);
    for_each_vector<EmitOutput>(step, row);
  }
}

void pull_back_rows(const CellGradient& step) {
  for (Index row = 0; row < step.rows; ++row) for_each_vector<PullBack>(step, row);
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

HWY_EXPORT(step_rows);
void cell_step(const CellStep& step) { HWY_DYNAMIC_DISPATCH(step_rows)(step); }

HWY_EXPORT(pull_back_rows);
void cell_gradient(const CellGradient& step) { HWY_DYNAMIC_DISPATCH(pull_back_rows)(step); }

}  // namespace systole::detail::kernels
#endif
