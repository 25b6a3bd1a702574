#include "systole/convolution.hpp"

#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "array/fuse.hpp"
#include "array/places.hpp"
#include "primitives/pool_settings.hpp"
#include "systole/creation.hpp"
#include "systole/indexing.hpp"
#include "systole/manipulation.hpp"
#include "systole/reduction.hpp"

namespace systole {
namespace {

using namespace detail;

std::size_t spatial_rank(std::string_view name, const Array& x) {
  if (x.ndim() < 3)
    fail("{}: needs an array [batch, spatial..., channels], got {}", name, type_of(x));
  return x.shape().size() - 2;
}

Shape spatial(const Array& x) { return ir::take(ir::drop(x.shape(), 1), x.shape().size() - 2); }

Shape for_each_axis(std::string_view name, std::string_view what, const Shape& given,
                    std::size_t rank) {
  const auto is_senseless = [](std::int64_t size) { return size < 1 || size > INT32_MAX; };
  if ((given.size() != 1 && given.size() != rank) ||
      std::any_of(given.begin(), given.end(), is_senseless)) {
    fail(
        "{}: the {} needs a positive number for each of the {} spatial axes, or one for all, got "
        "{}",
        name, what, rank, ir::to_string(given));
  }
  return given.size() == rank ? given : Shape(rank, given[0]);
}

/// How windows that cover `spans` slide over some extents.
struct Sliding {
  Sliding(std::string_view name, const Shape& extents, Shape covered, Shape strides,
          const Padding& padding)
      : spans(std::move(covered)),
        stride(std::move(strides)),
        widths(resolve_padding(name, padding, extents.size())) {
    for (std::size_t i = 0; i < extents.size() && padding.is_same(); ++i) {
      const std::int64_t results = (extents[i] + stride[i] - 1) / stride[i];
      const std::int64_t total =
          results == 0
              ? 0
              : std::max<std::int64_t>((results - 1) * stride[i] + spans[i] - extents[i], 0);
      widths.low[i] = total / 2;
      widths.high[i] = total - total / 2;
    }
  }
  Shape spans, stride;
  ir::Padding widths;
};

/// What `conv` and `conv_transpose` check and work out alike.
struct Taps {
  Taps(std::string_view name, const Array& x, const Array& kernel, const ConvOptions& options)
      : rank(spatial_rank(name, x)),
        stride(for_each_axis(name, "stride", options.stride, rank)),
        dilation(for_each_axis(name, "dilation", options.dilation, rank)) {
    if (kernel.ndim() != x.ndim() || ir::contains(ir::take(kernel.shape(), rank), 0)) {
      fail(
          "{}: an input [batch, spatial..., channels] needs a kernel [window..., inputs, outputs] "
          "with as many axes, and spatial axes that are not empty, got {} and {}",
          name, type_of(x), type_of(kernel));
    }
    if (options.groups < 1 || kernel.shape(-1) % options.groups != 0) {
      fail("{}: the outputs of the kernel {} do not divide into {} groups", name, type_of(kernel),
           options.groups);
    }
    for (std::size_t i = 0; i < rank; ++i)
      spans.push_back((kernel.shape()[i] - 1) * dilation[i] + 1);
  }
  std::size_t rank;
  Shape stride, dilation, spans;
};

/// With the last axis divided into groups, which go in front.
Array grouped(const Array& x, std::int64_t groups) {
  Shape shape = x.shape();
  shape.back() = groups;
  shape.push_back(x.shape(-1) / groups);
  return moveaxis(reshape(x, shape), -2, 0);
}

Array slide(std::string_view name, const Array& x, const Array& kernel,
            const ir::Convolution& geometry) {
  const DType dtype = result_type(x.dtype(), kernel.dtype());
  if (dtype == boolean) return slide(name, astype(x, i32), kernel, geometry) != 0;
  const Array sums =
      moveaxis(apply(name, {astype(x, dtype), astype(kernel, dtype)},
                     [&](const ir::Values& v) { return ir::convolution(v[0], v[1], geometry); }),
               0, -2);
  return reshape(sums, ir::join(ir::take(sums.shape(), sums.shape().size() - 2),
                                Shape{sums.shape(-2) * sums.shape(-1)}));
}

Array pool_axis(const ir::PoolSettings& how, Array x) {
  const auto axis = static_cast<int>(how.axis);
  const std::int64_t results = how.results(x.shape(axis));
  if (results == 0) return slice_in_dim(x, 0, 0, axis);
  if (how.low != 0 || how.high != 0) {
    Padding::Widths widths(x.ndim());
    widths[axis] = {how.low, how.high};
    x = how.takes_maxima ? pad(x, widths, lowest(x.dtype())) : pad(x, widths, 0);
  }
  if (!how.is_chain()) {
    const Array windows =
        take_clamped(x, expand_dims(arange(results) * how.stride, 1) + arange(how.window), axis);
    return how.takes_maxima ? max(windows, axis + 1) : sum(windows, axis + 1);
  }
  const auto tap = [&](std::int64_t offset) {
    return apply("pool", {x}, [&](const ir::Values& v) {
      return ir::slice_axis(v[0], axis, offset, offset + (results - 1) * how.stride + 1,
                            how.stride);
    });
  };
  Array out = tap(0);
  for (std::int64_t offset = 1; offset < how.window; ++offset)
    out = how.takes_maxima ? maximum(out, tap(offset)) : out + tap(offset);
  return out;
}

Array pool(std::string_view name, bool takes_maxima, const Array& x, const Shape& window,
           const PoolOptions& options) {
  const std::size_t rank = spatial_rank(name, x);
  const Shape spans = for_each_axis(name, "window", window, rank);
  const Sliding sliding(
      name, spatial(x), spans,
      options.stride.empty() ? spans : for_each_axis(name, "stride", options.stride, rank),
      options.padding);
  Array out = x;
  for (std::size_t i = 0; i < rank; ++i) {
    const ir::PoolSettings how{takes_maxima,
                               static_cast<std::int64_t>(i) + 1,
                               spans[i],
                               sliding.stride[i],
                               sliding.widths.low[i],
                               sliding.widths.high[i]};
    if (std::max(how.low, how.high) >= how.window) {
      fail(
          "{}: the padding must be narrower than the window {}, or a window would hold nothing "
          "else",
          name, ir::to_string(spans));
    }
    const auto definition = [&](const Arrays& v) { return Arrays{pool_axis(how, v[0])}; };
    out = fuse(name, ir::Layer::pool, definition, {out}, how.list())[0];
  }
  return out;
}

/// The sums of x[k + j] y[j].
Array overlaps(std::string_view name, const Array& x, const Array& y, Overlap overlap) {
  if (x.ndim() != 1 || y.ndim() != 1 || x.size() == 0 || y.size() == 0) {
    fail("{}: needs two vectors that are not empty, got {} and {}", name, type_of(x), type_of(y));
  }
  if (x.size() < y.size()) return flip(overlaps(name, y, x, overlap));
  const std::int64_t total =
      overlap == Overlap::valid ? 0 : (y.size() - 1) * (overlap == Overlap::full ? 2 : 1);
  return ravel(conv(reshape(x, {1, -1, 1}), reshape(y, {-1, 1, 1}),
                    {.padding = {{total - total / 2, total / 2}}}));
}

}  // namespace

Array conv(const Array& x, const Array& kernel, const ConvOptions& options) {
  const Taps taps("conv", x, kernel, options);
  if (x.shape(-1) % options.groups != 0 || x.shape(-1) / options.groups != kernel.shape(-2)) {
    fail("conv: the kernel {} takes {} channels, along the input's last axis, got {}{}",
         type_of(kernel), options.groups * kernel.shape(-2), type_of(x),
         x.shape(1) == options.groups * kernel.shape(-2) ? "; use moveaxis(x, 1, -1)" : "");
  }
  const Sliding sliding("conv", spatial(x), taps.spans, taps.stride, options.padding);
  return slide(
      "conv", grouped(x, options.groups), grouped(kernel, options.groups),
      {taps.stride, sliding.widths.low, sliding.widths.high, Shape(taps.rank, 1), taps.dilation});
}

Array conv_transpose(const Array& x, const Array& kernel, const ConvOptions& options) {
  const Taps taps("conv_transpose", x, kernel, options);
  if (x.shape(-1) != kernel.shape(-1) || ir::contains(spatial(x), 0)) {
    fail(
        "conv_transpose: {} needs spatial axes that are not empty, and as many channels as the "
        "kernel {} has outputs",
        type_of(x), type_of(kernel));
  }
  Shape extents = spatial(x);
  for (std::size_t i = 0; i < taps.rank; ++i) extents[i] *= taps.stride[i];
  const Sliding sliding("conv_transpose", extents, taps.spans, taps.stride, options.padding);
  ir::Convolution geometry{Shape(taps.rank, 1), {}, {}, taps.stride, taps.dilation};
  std::vector<int> mirrored;
  for (std::size_t i = 0; i < taps.rank; ++i) {
    const std::int64_t low = sliding.widths.low[i];
    geometry.low.push_back(taps.spans[i] - 1 - low);
    geometry.high.push_back(options.padding.is_same() ? taps.stride[i] - 1 + low
                                                      : taps.spans[i] - 1 - sliding.widths.high[i]);
    mirrored.push_back(static_cast<int>(i));
  }
  return slide("conv_transpose", grouped(x, options.groups),
               matrix_transpose(grouped(flip(kernel, mirrored), options.groups)), geometry);
}

Array max_pool(const Array& x, const Shape& window, const PoolOptions& options) {
  require_real("max_pool", x.dtype());
  return pool("max_pool", /*takes_maxima=*/true, x, window, options);
}

Array avg_pool(const Array& x, const Shape& window, const PoolOptions& options) {
  const DType dtype = ir::float_of(x.dtype());
  const auto sums = [&](const Array& terms) {
    return pool("avg_pool", /*takes_maxima=*/false, terms, window, options);
  };
  const Array totals = sums(astype(x, accumulator(dtype)));
  return astype(totals / sums(ones(ir::join(Shape{1}, spatial(x), Shape{1}))), dtype);
}

Array convolve(const Array& x, const Array& y, Overlap overlap) {
  return x.size() < y.size() ? convolve(y, x, overlap) : overlaps("convolve", x, flip(y), overlap);
}

Array correlate(const Array& x, const Array& y, Overlap overlap) {
  return overlaps("correlate", x, conj(y), overlap);
}

}  // namespace systole
