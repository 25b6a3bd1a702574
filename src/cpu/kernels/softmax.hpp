// `nn::softmax` and `log_softmax`. XLA would go through memory four times, and use no vectors on
// short rows.
#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (x) -> (y), as `Layer::softmax`, in f32 or f64
constexpr const char* kSoftmax = "systole_softmax";
/// (x, y, d_y) -> (d_x)
constexpr const char* kSoftmaxGradient = "systole_softmax_gradient";

/// Of arrays [batch, classes, width].
struct SoftmaxSizes {
  Index batch, classes, width;
  bool is_logarithm;
};

template <typename Float>
void softmax(const SoftmaxSizes& sizes, const Float* x, Float* y, Threads& threads);

/// A cotangent of zero counts as zero even beside a NaN.
template <typename Float>
void softmax_gradient(const SoftmaxSizes& sizes, const Float* y, const Float* d_y, Float* d_x,
                      Threads& threads);

}  // namespace systole::detail::kernels
