// Many Fourier transforms of one length. XLA's have only 128-bit vectors, and only the last axis.
#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"
#include "ir/attributes.hpp"

namespace systole::detail::kernels {

/// (x [batch, entries, width]) -> (its transforms along the entries), with the settings (the fields
/// of `ir::Fourier`). A real transform has a width of 1.
constexpr const char* kFft = "systole_fft";

/// Whether it has only small prime factors, and a vector of such lines fits into a core's cache.
bool has_fft(Index length);

template <typename Float>
struct FftCall {
  ir::Fourier kind;
  Index batch, width;
  /// A complex number's parts lie side by side.
  const Float* x;
  Float* result;
};

/// No line's result depends on the others.
template <typename Float>
void fft(const FftCall<Float>& call, Threads& threads);

}  // namespace systole::detail::kernels
