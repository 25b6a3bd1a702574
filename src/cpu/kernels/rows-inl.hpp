// Loops over a row of any length. A body takes (tag, index): whole vectors, and then single lanes.
// Highway includes this once for each instruction set, and toggles the guard in between.
#if defined(SYSTOLE_KERNELS_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SYSTOLE_KERNELS_ROWS_INL
#undef SYSTOLE_KERNELS_ROWS_INL
#else
#define SYSTOLE_KERNELS_ROWS_INL
#endif

#include "cpu/kernels/targets.hpp"

#include <hwy/highway.h>

#include "cpu/kernels/matrix.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Wide = hn::ScalableTag<float>;
using Single = hn::CappedTag<float, 1>;
constexpr Index kWide = hn::MaxLanes(Wide());

template <typename Body>
HWY_INLINE void for_each_vector(Index size, Body body) {
  Index i = 0;
  for (; i + kWide <= size; i += kWide) body(Wide(), i);
  for (; i < size; ++i) body(Single(), i);
}

/// The sum of what the body returns. A long row is summed in blocks, to keep its digits.
template <typename Body>
HWY_INLINE float sum_over(Index size, Body body) {
  constexpr Index kBlock = 32 * kWide;
  auto total = hn::Zero(Wide());
  Index i = 0;
  while (i + kWide <= size) {
    auto part = hn::Zero(Wide());
    for (const Index end = std::min(size, i + kBlock); i + kWide <= end; i += kWide)
      part = hn::Add(part, body(Wide(), i));
    total = hn::Add(total, part);
  }
  float sum = hn::GetLane(hn::SumOfLanes(Wide(), total));
  for (; i < size; ++i) sum += hn::GetLane(body(Single(), i));
  return sum;
}

}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
