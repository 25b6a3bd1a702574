// A frozen linear layer with a low-rank adapter: y = x weight + scale (x a) b.
#pragma once

#include "cpu/kernels/panel_matmul.hpp"

namespace systole::detail::kernels {

/// As `ir::Layer::adapted_linear`, whose second result only the gradient needs.
constexpr const char* kAdaptedLinear = "systole_adapted_linear";
/// (the operands, y, low, d_y) -> (d_x, d_a, d_b, and an empty array for each other operand). d_x
/// is empty too if it is not wanted.
constexpr const char* kAdaptedLinearGradient = "systole_adapted_linear_gradient";

struct AdaptedLinear {
  Index rows, inputs, outputs, rank;
  float scale;
  Coded x;         // [rows, inputs], f32 or bf16 like y and their cotangents
  const float* a;  // [inputs, rank]
  const float* b;  // [rank, outputs]
  Coded weight;    // [inputs, outputs]
};

/// `low` [rank, rows] gets the transpose of scale * x a.
void adapted_linear(const AdaptedLinear& call, void* y, float* low, Threads& threads);

/// `d_x` may be null.
void adapted_linear_gradient(const AdaptedLinear& call, const float* low, const void* d_y,
                             void* d_x, float* d_a, float* d_b, Threads& threads);

}  // namespace systole::detail::kernels
