// Sliding windows. Images and signals are [batch, spatial..., channels], with any number of spatial
// axes. A list of strides or dilations has one entry for each of those, or one for all.
#pragma once

#include "systole/padding.hpp"

namespace systole {

struct ConvOptions {
  Shape stride = {1};
  Padding padding = 0;
  /// The distance between the kernel's taps.
  Shape dilation = {1};
  /// The channels form this many groups, each with its own share of the outputs.
  std::int64_t groups = 1;
  SYSTOLE_FIELDS(stride, padding, dilation, groups)
};

/// A neural network's convolution, which does not mirror the kernel. With a kernel
/// [spatial..., channels / groups, outputs], the result is [batch, spatial..., outputs].
Array conv(const Array& x, const Array& kernel, const ConvOptions& options = {});

/// The transposition of `conv` with the same kernel and options: from [batch, spatial..., outputs]
/// to the smallest shape that `conv` maps there. With `Padding::same()` that is extent * stride.
Array conv_transpose(const Array& x, const Array& kernel, const ConvOptions& options = {});

struct PoolOptions {
  /// By default, the window.
  Shape stride = {};
  Padding padding = 0;
  SYSTOLE_FIELDS(stride, padding)
};

/// `window` has an entry for each spatial axis, or one for all. The padding never counts.
Array max_pool(const Array& x, const Shape& window, const PoolOptions& options = {});
Array avg_pool(const Array& x, const Shape& window, const PoolOptions& options = {});

/// Wherever two vectors overlap; the middle of that, as long as the longer; where they overlap
/// fully.
enum class Overlap : std::uint8_t { full, same, valid };

/// NumPy's, for two vectors.
Array convolve(const Array& x, const Array& y, Overlap overlap = Overlap::full);
Array correlate(const Array& x, const Array& y, Overlap overlap = Overlap::valid);

}  // namespace systole
