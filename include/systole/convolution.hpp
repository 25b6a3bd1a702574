// Convolution and pooling. Images and signals are [batch, spatial..., channels], with any number of
// spatial axes. A list of strides or dilations has an entry for each spatial axis, or a single
// entry for all of them.
#pragma once

#include "systole/padding.hpp"

namespace systole {

struct ConvOptions {
  Shape stride = {1};
  Padding padding = 0;
  /// The distance between the kernel's taps.
  Shape dilation = {1};
  /// Grouped convolution: the input and output channels are each split into this many groups.
  std::int64_t groups = 1;
  SYSTOLE_FIELDS(stride, padding, dilation, groups)
};

/// Convolution as in neural networks, which does not flip the kernel. With a kernel of shape
/// [spatial..., channels / groups, outputs], the result is [batch, spatial..., outputs].
Array conv(const Array& x, const Array& kernel, const ConvOptions& options = {});

/// The transpose of `conv` with the same kernel and options. It maps [batch, spatial..., outputs]
/// to the smallest input shape for which `conv` gives that output. With `Padding::same()`, each
/// spatial size is multiplied by the stride.
Array conv_transpose(const Array& x, const Array& kernel, const ConvOptions& options = {});

struct PoolOptions {
  /// By default, the size of the window.
  Shape stride = {};
  Padding padding = 0;
  SYSTOLE_FIELDS(stride, padding)
};

/// `window` has an entry for each spatial axis, or a single entry for all. Padding counts towards
/// neither the maximum nor the average.
Array max_pool(const Array& x, const Shape& window, const PoolOptions& options = {});
Array avg_pool(const Array& x, const Shape& window, const PoolOptions& options = {});

/// NumPy's `mode`. `full` gives every offset at which two vectors overlap, `same` the middle of
/// that with the length of the longer vector, and `valid` the offsets at which they overlap fully.
enum class Overlap : std::uint8_t { full, same, valid };

/// NumPy's convolution and correlation of two vectors.
Array convolve(const Array& x, const Array& y, Overlap overlap = Overlap::full);
Array correlate(const Array& x, const Array& y, Overlap overlap = Overlap::valid);

}  // namespace systole
