#include "systole/fft.hpp"

#include <cmath>

#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "systole/creation.hpp"
#include "systole/indexing.hpp"
#include "systole/manipulation.hpp"
#include "systole/padding.hpp"

namespace systole::fft {
namespace {

using namespace detail;

struct Kind {
  bool inverse = false, real = false;
};

/// Cut or padded along the last axis.
Array resized(const Array& x, std::int64_t extent) {
  if (extent <= x.shape(-1)) return extent == x.shape(-1) ? x : slice_in_dim(x, 0, extent, -1);
  Padding::Widths widths(x.shape().size());
  widths.back().second = extent - x.shape(-1);
  return pad(x, widths);
}

Array transform(std::string_view name, Kind kind, const Array& x, const Options& options) {
  const std::int64_t extent = x.shape()[resolve_axis(name, options.axis, x)];
  const bool from_half = kind.real && kind.inverse;
  const std::int64_t n = options.n.value_or(from_half ? 2 * (extent - 1) : extent);
  if (n < 1)
    fail("{}: the length must be positive, got {} for axis {} of {}", name, n, options.axis,
         type_of(x));
  DType dtype = ir::complex_of(x.dtype());
  if (kind.real && !kind.inverse) {
    require_real(name, x.dtype());
    dtype = ir::real_of(dtype);
  }
  const Array input =
      resized(moveaxis(astype(x, dtype), options.axis, -1), from_half ? n / 2 + 1 : n);
  Array out = moveaxis(
      apply(name, {input},
            [&](const ir::Values& v) { return ir::fft(v[0], {n, kind.inverse, kind.real}); }),
      -1, options.axis);
  if (options.norm == Norm::backward) return out;
  const double factor = options.norm == Norm::ortho ? std::sqrt(n) : static_cast<double>(n);
  return out * (kind.inverse ? factor : 1 / factor);
}

Options with_opposite_norm(Options options) {
  if (options.norm != Norm::ortho)
    options.norm = options.norm == Norm::forward ? Norm::backward : Norm::forward;
  return options;
}

Array transform_axes(std::string_view name, Kind kind, Array x, const OptionsN& options) {
  ir::Dims axes = resolve_axes(name, options.axes, x);
  const Shape& lengths = options.shape;
  if (!options.axes.list() && !lengths.empty() && lengths.size() < axes.size())
    axes = ir::drop(axes, axes.size() - lengths.size());
  if (!lengths.empty() && lengths.size() != axes.size()) {
    fail("{}: needs a length for each of the axes {} of {}, got {}", name, ir::to_string(axes),
         type_of(x), ir::to_string(lengths));
  }
  if (axes.empty() && kind.real) fail("{}: needs at least one axis, got {}", name, type_of(x));
  if (axes.empty()) return astype(x, ir::complex_of(x.dtype()));
  for (std::size_t step = 0; step < axes.size(); ++step) {
    const std::size_t i = kind.inverse ? step : axes.size() - 1 - step;
    const Options one{lengths.empty() ? std::nullopt : std::optional(lengths[i]),
                      static_cast<int>(axes[i]), options.norm};
    x = transform(name, {kind.inverse, kind.real && i + 1 == axes.size()}, x, one);
  }
  return x;
}

Array frequencies(std::string_view name, const Array& counts, std::int64_t n, double spacing,
                  DType dtype) {
  if (!ir::is_float(dtype)) fail("{}: needs a float dtype, got {}", name, dtype);
  return astype(astype(counts, accumulator(dtype)) / (static_cast<double>(n) * spacing), dtype);
}

void require_samples(std::string_view name, std::int64_t n) {
  if (n < 1) fail("{}: n must be positive, got {}", name, n);
}

Array shifted(std::string_view name, Array x, const Axes& axes, int direction) {
  for (const std::int64_t axis : resolve_axes(name, axes, x))
    x = roll(x, direction * (x.shape()[axis] / 2), static_cast<int>(axis));
  return x;
}

}  // namespace

Array fft(const Array& x, const Options& options) { return transform("fft", {}, x, options); }
Array ifft(const Array& x, const Options& options) {
  return transform("ifft", {.inverse = true}, x, options);
}
Array rfft(const Array& x, const Options& options) {
  return transform("rfft", {.real = true}, x, options);
}
Array irfft(const Array& x, const Options& options) {
  return transform("irfft", {.inverse = true, .real = true}, x, options);
}
Array hfft(const Array& x, const Options& options) {
  return transform("hfft", {.inverse = true, .real = true}, conj(x), with_opposite_norm(options));
}
Array ihfft(const Array& x, const Options& options) {
  return conj(transform("ihfft", {.real = true}, x, with_opposite_norm(options)));
}

Array fftn(const Array& x, const OptionsN& options) {
  return transform_axes("fftn", {}, x, options);
}
Array ifftn(const Array& x, const OptionsN& options) {
  return transform_axes("ifftn", {.inverse = true}, x, options);
}
Array rfftn(const Array& x, const OptionsN& options) {
  return transform_axes("rfftn", {.real = true}, x, options);
}
Array irfftn(const Array& x, const OptionsN& options) {
  return transform_axes("irfftn", {.inverse = true, .real = true}, x, options);
}

Array fftfreq(std::int64_t n, double spacing, DType dtype) {
  require_samples("fftfreq", n);
  return frequencies("fftfreq", ifftshift(arange(-(n / 2), n - n / 2)), n, spacing, dtype);
}

Array rfftfreq(std::int64_t n, double spacing, DType dtype) {
  require_samples("rfftfreq", n);
  return frequencies("rfftfreq", arange(n / 2 + 1), n, spacing, dtype);
}

Array fftshift(const Array& x, const Axes& axes) { return shifted("fftshift", x, axes, 1); }
Array ifftshift(const Array& x, const Axes& axes) { return shifted("ifftshift", x, axes, -1); }

}  // namespace systole::fft
