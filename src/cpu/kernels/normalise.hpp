// LayerNorm and RMSNorm, over the last axis.
#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (x, weight, bias) -> (y), with the settings (whether it is centred, the bits of a double
/// epsilon)
constexpr const char* kNormalise = "systole_normalise";
/// (x, weight, bias, y, d_y) -> (d_x, d_weight, d_bias, scratch)
constexpr const char* kNormaliseGradient = "systole_normalise_gradient";

struct Normalise {
  Index rows, features;
  bool is_centred;
  float epsilon;
  const float* x;       // [rows, features]
  const float* weight;  // [features]
};

struct NormaliseCotangents {
  float *x, *weight, *bias;
};

void normalise(const Normalise& call, const float* bias, float* y, Threads& threads);

Index normalise_gradient_scratch(Index rows, Index features);
void normalise_gradient(const Normalise& call, const float* d_y, const NormaliseCotangents& d,
                        float* scratch, Threads& threads);

}  // namespace systole::detail::kernels
