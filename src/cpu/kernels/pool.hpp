// The maxima or the sums of windows along one axis, in f32, f64 or bf16.
#pragma once

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (x) -> (y), with the settings of `Layer::pool`
constexpr const char* kPool = "systole_pool";
/// (x, y, d_y) -> (d_x)
constexpr const char* kPoolGradient = "systole_pool_gradient";
/// (d_y) -> (d_x), for sums, whose gradient reads neither x nor y
constexpr const char* kPoolSumGradient = "systole_pool_sum_gradient";

/// x is [lines, inputs, width], and y [lines, results, width].
template <typename Element>
struct PoolCall {
  bool takes_maxima;
  /// Otherwise the window is a chain of `maximum`s, each of which halves its derivative at a tie.
  bool shares_ties_equally;
  Index lines, inputs, results, width;
  Index window, stride, low;
  const Element* x;
};

template <typename Element>
void pool(const PoolCall<Element>& call, Element* y, Threads& threads);

template <typename Element>
void pool_gradient(const PoolCall<Element>& call, const Element* y, const Element* d_y,
                   Element* d_x, Threads& threads);

}  // namespace systole::detail::kernels
