// x times the probability that a standard normal number is below x.
#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (x) -> (y), of any shape, with the setting (whether it is the approximation by tanh)
constexpr const char* kGelu = "systole_gelu";
/// (x, y, d_y) -> (d_x)
constexpr const char* kGeluGradient = "systole_gelu_gradient";

struct Gelu {
  Index size;
  bool is_approximate;
  const float* x;
  /// Null for the function itself.
  const float* d_y = nullptr;
};

/// Writes y, or d_x.
void gelu(const Gelu& call, float* result, Threads& threads);

}  // namespace systole::detail::kernels
