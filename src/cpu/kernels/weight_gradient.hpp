#pragma once

#include <span>

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// The cotangents of the weight and the bias in z = x * weight + bias. Both x, which is
/// [samples, features], and the weight may be made of several dense arrays.
struct WeightGradient {
  struct Source {
    const float* array;
    Range samples, features;
  };
  struct Target {
    float* array;
    Range features;
  };

  Index samples, features, columns;
  std::span<const Source> x;
  const float* d_z;  // [samples, columns]
  std::span<const Target> d_weight;
  float* d_bias;  // may be null
};

void weight_gradient(const WeightGradient& call, Threads& threads);

}  // namespace systole::detail::kernels
