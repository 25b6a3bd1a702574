// y = x * weight + bias, and its gradient. Arrays are dense and row-major, and no size is zero.
#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (x, weight, bias) -> (y, scratch)
constexpr const char* kLinear = "systole_linear";
/// (x, weight, bias, y, d_y) -> (d_x, d_weight, d_bias, scratch), where d_x and d_weight are empty
/// if unwanted.
constexpr const char* kLinearGradient = "systole_linear_gradient";

struct Linear {
  Index rows, inputs, outputs;
  const float* x;       // [rows, inputs]
  const float* weight;  // [inputs, outputs]
  float* scratch;
};

Index linear_scratch(Index inputs, Index outputs);
Index linear_gradient_scratch(Index inputs, Index outputs);

void linear(const Linear& call, const float* bias, float* y, Threads& threads);
/// `d_x` and `d_weight` may be null.
void linear_gradient(const Linear& call, const float* d_y, float* d_x, float* d_weight,
                     float* d_bias, Threads& threads);

}  // namespace systole::detail::kernels
