// A 3 x 3 convolution with unit strides, by Winograd's F(2 x 2, 3 x 3): 16 multiplications for four
// results, in place of 36. Larger tiles would save more, and lose a digit. With this one, a result
// is made only from the inputs in its own window, and the only constants are 1 and 1/2.
#pragma once

#include "cpu/kernels/convolution.hpp"

namespace systole::detail::kernels {

/// (images, weight) -> (result, scratch), with the settings (top, left) for the padding
constexpr const char* kWinograd = "systole_winograd";
/// (images, the result's cotangent) -> (the weight's cotangent, scratch), with the same settings.
/// Its scratch is that of `kConvolutionGradient`.
constexpr const char* kWinogradGradient = "systole_winograd_gradient";

/// Whether the two kernels can do such a convolution.
bool fits_winograd(const ConvolutionSizes& sizes);

Index winograd_scratch(Index inputs, Index outputs);
void winograd(const ConvolutionCall<float>& call, Threads& threads);
void winograd_gradient(const ConvolutionCall<float>& call, Threads& threads);

}  // namespace systole::detail::kernels
