// Fourier transforms, as in numpy.fft. Results are c128 or f64 if the input has 64-bit precision,
// and otherwise c64 or f32.
#pragma once

#include <optional>

#include "systole/array.hpp"
#include "systole/axes.hpp"

namespace systole::fft {

/// Which direction of the transform is divided by the length. With `ortho`, both are divided by its
/// square root.
enum class Norm : std::uint8_t { backward, ortho, forward };

struct Options {
  /// The signal's length. The input is truncated or padded with zeros to match.
  std::optional<std::int64_t> n = std::nullopt;
  int axis = -1;
  Norm norm = Norm::backward;
};

Array fft(const Array& x, const Options& options = {});
Array ifft(const Array& x, const Options& options = {});
/// Between a real signal and its first n / 2 + 1 frequencies. `irfft` takes n to be even by
/// default.
Array rfft(const Array& x, const Options& options = {});
Array irfft(const Array& x, const Options& options = {});
/// Between the first n / 2 + 1 samples of a Hermitian signal and its real spectrum.
Array hfft(const Array& x, const Options& options = {});
Array ihfft(const Array& x, const Options& options = {});

struct OptionsN {
  /// A length for each of the axes. If `axes` is not given, these are the last axes.
  Shape shape = {};
  Axes axes = {};
  Norm norm = Norm::backward;
};

// Transforms over several axes. The real ones keep half the spectrum along the last of those axes.
Array fftn(const Array& x, const OptionsN& options = {});
Array ifftn(const Array& x, const OptionsN& options = {});
Array rfftn(const Array& x, const OptionsN& options = {});
Array irfftn(const Array& x, const OptionsN& options = {});

/// The frequencies of `fft` and `rfft`, for `n` samples that are `spacing` apart.
Array fftfreq(std::int64_t n, double spacing = 1, DType dtype = f32);
Array rfftfreq(std::int64_t n, double spacing = 1, DType dtype = f32);

/// Moves frequency zero to the middle, and back.
Array fftshift(const Array& x, const Axes& axes = {});
Array ifftshift(const Array& x, const Axes& axes = {});

}  // namespace systole::fft
