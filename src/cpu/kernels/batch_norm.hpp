// Batch norm in training, over all axes but the last. x and y are f32, f64 or bf16, and the vectors
// are their `SumOf`.
#pragma once

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (x, weight, bias) -> (y, mean, variance, scratch), with the settings (the bits of a double
/// epsilon, whether `relu` follows)
constexpr const char* kBatchNorm = "systole_batch_norm";
/// (x, weight, bias, y, mean, variance, d_y, d_mean, d_variance) -> (d_x, d_weight, d_bias,
/// scratch) It does not read y, nor the cotangents of the statistics, which have no derivative.
constexpr const char* kBatchNormGradient = "systole_batch_norm_gradient";

template <typename Element>
struct BatchNormCall {
  Index rows, features;
  double epsilon;
  bool rectifies;
  const Element* x;  // [rows, features]
  const SumOf<Element>*weight, *bias;
  /// Results of the forward kernel, and arguments of the other.
  SumOf<Element>*mean, *variance;
  float* scratch;
};

/// For either kernel.
Index batch_norm_scratch(Index rows, Index features);

template <typename Element>
void batch_norm(const BatchNormCall<Element>& call, Element* y, Threads& threads);

template <typename Element>
void batch_norm_gradient(const BatchNormCall<Element>& call, const Element* d_y, Element* d_x,
                         SumOf<Element>* d_weight, SumOf<Element>* d_bias, Threads& threads);

}  // namespace systole::detail::kernels
