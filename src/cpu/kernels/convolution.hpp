// Convolutions of any geometry in up to three spatial axes, by their plain sums, in f32, f64 or
// bf16. The gradient of the input is such a convolution too. bf16 is summed in f32, and rounded
// once.
#pragma once

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/patches.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (input, weight) -> (result, scratch). The settings are the strides, the low
/// paddings, the input's dilations and those of the taps.
constexpr const char* kConvolution = "systole_convolution";
/// (input, the result's cotangent) -> (the weight's cotangent, scratch), with the same settings
constexpr const char* kConvolutionGradient = "systole_convolution_gradient";

/// Unless it is depthwise, bf16 is multiplied in pairs. So a convolution needs an even number of
/// `inputs`, and a gradient an even `batch`.
template <typename Element>
struct ConvolutionCall {
  ConvolutionSizes sizes;
  const Element* input;
  /// The weight, or the cotangent.
  const Element* factor;
  Element* result;
  float* scratch;
};

/// In floats, for elements of so many bytes.
Index convolution_scratch(const ConvolutionSizes& sizes, Index element_size);
template <typename Element>
void convolve(const ConvolutionCall<Element>& call, Threads& threads);

Index convolution_gradient_scratch(const ConvolutionSizes& sizes, Index element_size);
template <typename Element>
void convolution_gradient(const ConvolutionCall<Element>& call, Threads& threads);

}  // namespace systole::detail::kernels
