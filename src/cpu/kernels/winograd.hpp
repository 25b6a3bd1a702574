// A 3 x 3 convolution with unit strides, by Winograd's F(2 x 2, 3 x 3): 16 multiplications for four
// results, in place of 36. Larger tiles would save more, and lose a digit. With this one, a result
// is made only from the inputs in its own window, and the only constants are 1 and 1/2.
#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (images, weight) -> (result, scratch), with the settings (top, left)
constexpr const char* kWinograd = "systole_winograd";

struct Winograd {
  struct Image {
    Index height, width, channels;
  };

  Index batch;
  Image in, out;
  /// The padding before the first row and column. It may be negative.
  Index top, left;
  const float* images;  // [batch, height, width, inputs]
  const float* weight;  // [3, 3, inputs, outputs]
  float* scratch;
};

Index winograd_scratch(Index inputs, Index outputs);
void winograd(const Winograd& call, float* result, Threads& threads);

}  // namespace systole::detail::kernels
