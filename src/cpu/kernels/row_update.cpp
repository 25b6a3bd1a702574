#include "cpu/kernels/row_update.hpp"

#include <array>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/row_update.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// From `column` on, in strips of `Width` that stay in registers, and the rest in narrower ones.
template <typename Float, Index Width>
HWY_INLINE void update_strips(const RowUpdate<Float>& update, Index column) {
  const hn::CappedTag<Float, Width> tag;
  constexpr Index kLanes = hn::MaxLanes(tag), kVectors = Width / kLanes;
  const Index step = update.factors.is_transposed ? update.factors.stored.stride : 1;
  for (; column + Width <= update.width; column += Width) {
    Float* row = update.row + column;
    decltype(hn::Zero(tag)) sums[kVectors];
#pragma GCC unroll 8
    for (Index v = 0; v < kVectors; ++v) sums[v] = hn::LoadU(tag, row + v * kLanes);
    for (Index k = 0; k < update.count; ++k) {
      const auto factor = hn::Set(tag, update.factors.stored.data[k * step]);
      const Float* other = update.others.row(k) + column;
#pragma GCC unroll 8
      for (Index v = 0; v < kVectors; ++v)
        sums[v] = hn::NegMulAdd(factor, hn::LoadU(tag, other + v * kLanes), sums[v]);
    }
    const auto divisor = hn::Set(tag, update.divisor);
    const bool divides = update.divisor != 1;
#pragma GCC unroll 8
    for (Index v = 0; v < kVectors; ++v)
      hn::StoreU(divides ? hn::Div(sums[v], divisor) : sums[v], tag, row + v * kLanes);
  }
  if constexpr (Width > 1) {
    if (column < update.width) update_strips<Float, Width / 2>(update, column);
  }
}

void update_floats(const RowUpdate<float>& update) {
  update_strips<float, 8 * hn::MaxLanes(hn::ScalableTag<float>())>(update, 0);
}

void update_doubles(const RowUpdate<double>& update) {
  update_strips<double, 8 * hn::MaxLanes(hn::ScalableTag<double>())>(update, 0);
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {
namespace {

HWY_EXPORT(update_floats);
HWY_EXPORT(update_doubles);

/// One real update for the factors' real parts, and one for their imaginary parts.
template <typename Real>
void update_complex_row(const RowUpdate<std::complex<Real>>& update) {
  using Number = std::complex<Real>;
  constexpr Index kStrip = 64;
  const InputOf<Real> factors = parts_of(update.factors.stored);
  const Index step = update.factors.is_transposed ? factors.stride : 2;
  const Real turn = update.factors.is_conjugated ? -1 : 1;
  const bool divides = update.divisor != Real{1};
  const Number reciprocal = divides ? Real{1} / update.divisor : update.divisor;
  std::array<Real, 2 * kStrip> turned;
  for (Index column = 0; column < update.width; column += kStrip) {
    const Index width = std::min(kStrip, update.width - column);
    const InputOf<Real> others = parts_of(update.others.from(0, column));
    Number* row = update.row + column;
    std::fill_n(turned.data(), 2 * width, Real{0});
    update_row(RowUpdate<Real>{update.count,
                               2 * width,
                               {{factors.data, step}, true},
                               others,
                               reinterpret_cast<Real*>(row)});
    update_row(RowUpdate<Real>{
        update.count, 2 * width, {{factors.data + 1, step}, true}, others, turned.data()});
    for (Index j = 0; j < width; ++j) {
      const Number x = row[j] + turn * Number(-turned[2 * j + 1], turned[2 * j]);
      row[j] = divides ? x * reciprocal : x;
    }
  }
}

}  // namespace

void update_row(const RowUpdate<float>& update) { HWY_DYNAMIC_DISPATCH(update_floats)(update); }
void update_row(const RowUpdate<double>& update) { HWY_DYNAMIC_DISPATCH(update_doubles)(update); }
void update_row(const RowUpdate<std::complex<float>>& update) { update_complex_row(update); }
void update_row(const RowUpdate<std::complex<double>>& update) { update_complex_row(update); }

}  // namespace systole::detail::kernels
#endif
