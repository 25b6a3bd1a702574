// Each lane of a vector has a line of its own, so no butterfly shuffles anything. The passes are
// Stockham's: they go back and forth between two buffers, and leave the result in order.
//
// A real line of even length is transformed as a complex one of half the length, with the even
// samples as its real parts.
#include "cpu/kernels/fft.hpp"

#include <cmath>
#include <complex>
#include <map>
#include <mutex>
#include <numbers>
#include <vector>

#include "cpu/kernels/targets.hpp"
#include "cpu/kernels/transpose.hpp"

#ifndef SYSTOLE_KERNELS_FFT_TYPES
#define SYSTOLE_KERNELS_FFT_TYPES
namespace systole::detail::kernels {
namespace {

constexpr Index kLargestRadix = 61;

/// The radix of the first pass.
Index radix_of(Index length) {
  if (length % 4 == 0) return 4;
  Index radix = 2;
  while (length % radix != 0) ++radix;
  return radix;
}

/// exp(-2 pi i k / n) for k from 0 to n - 1. Those on the axes are exact.
template <typename Float>
const std::complex<Float>* roots_of_unity(Index n) {
  static std::mutex mutex;
  static auto* const tables = new std::map<Index, std::vector<std::complex<Float>>>;
  const std::scoped_lock lock(mutex);
  auto& table = (*tables)[n];
  table.reserve(n);
  for (Index k = std::ssize(table); k < n; ++k) {
    const long double angle = std::numbers::pi_v<long double> / 2 * (4 * k % n) / n;
    std::complex<Float> root(std::cos(angle), -std::sin(angle));
    for (Index turn = 0; turn < 4 * k / n; ++turn) root = {root.imag(), -root.real()};
    table.push_back(root);
  }
  return table.data();
}

}  // namespace
}  // namespace systole::detail::kernels
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/fft.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Float>
constexpr Index kLines = hn::MaxLanes(hn::ScalableTag<Float>());

/// One entry of each line.
template <typename Float>
struct Entries {
  static constexpr hn::ScalableTag<Float> kTag{};
  using Vector = hn::Vec<hn::ScalableTag<Float>>;

  HWY_INLINE Entries operator+(Entries b) const { return {hn::Add(re, b.re), hn::Add(im, b.im)}; }
  HWY_INLINE Entries operator-(Entries b) const { return {hn::Sub(re, b.re), hn::Sub(im, b.im)}; }
  HWY_INLINE Entries operator*(Float factor) const {
    return {hn::Mul(re, hn::Set(kTag, factor)), hn::Mul(im, hn::Set(kTag, factor))};
  }
  HWY_INLINE Entries operator*(const std::complex<Float>& factor) const {
    const Vector a = hn::Set(kTag, factor.real()), b = hn::Set(kTag, factor.imag());
    return {hn::NegMulAdd(im, b, hn::Mul(re, a)), hn::MulAdd(re, b, hn::Mul(im, a))};
  }
  HWY_INLINE Entries plus(Entries b, Float factor) const {
    const Vector scale = hn::Set(kTag, factor);
    return {hn::MulAdd(b.re, scale, re), hn::MulAdd(b.im, scale, im)};
  }
  HWY_INLINE Entries plus_i_times(Entries b) const {
    return {hn::Sub(re, b.im), hn::Add(im, b.re)};
  }
  HWY_INLINE Entries minus_i_times(Entries b) const {
    return {hn::Add(re, b.im), hn::Sub(im, b.re)};
  }
  HWY_INLINE Entries conjugate() const { return {re, hn::Neg(im)}; }
  HWY_INLINE Entries real() const { return {re, hn::Zero(kTag)}; }

  Vector re, im;
};

/// A buffer [entries, 2, lines].
template <typename Float>
struct LineBuffer {
  static constexpr Index kStride = 2 * kLines<Float>;

  HWY_INLINE Entries<Float> operator[](Index i) const {
    return {hn::Load(Entries<Float>::kTag, re + i * kStride),
            hn::Load(Entries<Float>::kTag, im + i * kStride)};
  }
  HWY_INLINE void set(Index i, Entries<Float> value) const {
    hn::Store(value.re, Entries<Float>::kTag, re + i * kStride);
    hn::Store(value.im, Entries<Float>::kTag, im + i * kStride);
  }
  /// An inverse transform is a forward one between such views.
  LineBuffer swapped() const { return {im, re}; }

  Float *re, *im;
};

/// The transform of `radix` entries, in place. `roots` are that radix's, `step` apart.
template <Index Fixed, typename Float>
HWY_INLINE void butterfly(Entries<Float>* v, Index radix, const std::complex<Float>* roots,
                          Index step) {
  if constexpr (Fixed == 2) {
    const Entries<Float> a = v[0], b = v[1];
    v[0] = a + b;
    v[1] = a - b;
  } else if constexpr (Fixed == 4) {
    const Entries<Float> a = v[0] + v[2], b = v[0] - v[2], c = v[1] + v[3], d = v[1] - v[3];
    v[0] = a + c;
    v[1] = b.minus_i_times(d);
    v[2] = a - c;
    v[3] = b.plus_i_times(d);
  } else {
    // An odd radix pairs each entry with its mirror image.
    constexpr Index kMostPairs = (Fixed > 0 ? Fixed : kLargestRadix) / 2;
    const Entries<Float> first = v[0];
    Entries<Float> sums[kMostPairs], differences[kMostPairs];
#pragma GCC unroll 2
    for (Index j = 1; j <= radix / 2; ++j) {
      sums[j - 1] = v[j] + v[radix - j];
      differences[j - 1] = v[j] - v[radix - j];
      v[0] = v[0] + sums[j - 1];
    }
#pragma GCC unroll 2
    for (Index k = 1; k <= radix / 2; ++k) {
      Entries<Float> even = first.plus(sums[0], roots[k * step].real());
      Entries<Float> odd = differences[0] * roots[k * step].imag();
#pragma GCC unroll 2
      for (Index j = 2, turn = k; j <= radix / 2; ++j) {
        turn += turn + k < radix ? k : k - radix;
        even = even.plus(sums[j - 1], roots[turn * step].real());
        odd = odd.plus(differences[j - 1], roots[turn * step].imag());
      }
      v[k] = even.plus_i_times(odd);
      v[radix - k] = even.minus_i_times(odd);
    }
  }
}

/// Turns `count` interleaved transforms of length `n` into `radix` times as many. The roots are
/// those of `n`, `step` apart. `Fixed` is the radix, or 0 for any odd one.
template <Index Fixed, typename Float>
void fft_pass(LineBuffer<Float> from, LineBuffer<Float> to, Index n, Index count,
              const std::complex<Float>* roots, Index step) {
  const Index radix = Fixed > 0 ? Fixed : radix_of(n), parts = n / radix;
  for (Index p = 0; p < parts; ++p) {
    for (Index q = 0; q < count; ++q) {
      Entries<Float> v[Fixed > 0 ? Fixed : kLargestRadix];
#pragma GCC unroll 5
      for (Index j = 0; j < radix; ++j) v[j] = from[q + count * (p + j * parts)];
      butterfly<Fixed>(v, radix, roots, parts * step);
#pragma GCC unroll 5
      for (Index k = 0; k < radix; ++k)
        to.set(q + count * (radix * p + k), p * k == 0 ? v[k] : v[k] * roots[p * k * step]);
    }
  }
}

/// Transforms a vector's worth of lines at a time.
template <typename Float>
class LineTransformer {
  using Buffer = LineBuffer<Float>;
  static constexpr Index kLanes = kLines<Float>;

 public:
  explicit LineTransformer(const FftCall<Float>& call)
      : call_(call), n_(call.kind.length), roots_(roots_of_unity<Float>(n_)) {
    const Index size = (n_ + 1) * Buffer::kStride;
    Float* memory = thread_scratch<Float>(2 * size);
    own_ = {memory, memory + kLanes};
    spare_ = {memory + size, memory + size + kLanes};
  }

  /// For lines that are rows.
  void along_rows(Index first, Index lines) {
    const auto& [n, inverse, real] = call_.kind;
    const Index spectrum = real ? n / 2 * 2 + 2 : 2 * n, signal = real ? n : 2 * n;
    const Index in = inverse ? spectrum : signal, out = inverse ? signal : spectrum;
    if (lines < kLanes) std::fill_n(own_.re, in * kLanes, 0);
    transpose(InputOf<Float>{call_.x + first * in, in}, lines, in, Matrix<Float>{own_.re, kLanes});
    if (!real) transform(n);
    if (real && n % 2 == 0) inverse ? from_half_spectrum() : to_half_spectrum();
    if (real && n % 2 != 0) inverse ? from_odd_spectrum() : to_odd_spectrum();
    if (inverse) normalise(divide_up(out, 2));
    transpose(InputOf<Float>{own_.re, kLanes}, out, lines,
              Matrix<Float>{call_.result + first * out, out});
  }

  /// For complex lines that are neighbouring columns, of which the first starts at that number.
  void along_columns(Index first, Index lines) {
    const hn::ScalableTag<Float> tag;
    HWY_ALIGN Float part[2 * kLanes] = {};
    for (Index i = 0; i < n_; ++i) {
      const Float* row = call_.x + 2 * (first + i * call_.width);
      if (lines < kLanes) row = std::copy_n(row, 2 * lines, part) - 2 * lines;
      Entries<Float> entries;
      hn::LoadInterleaved2(tag, row, entries.re, entries.im);
      own_.set(i, entries);
    }
    transform(n_);
    if (call_.kind.inverse) normalise(n_);
    for (Index i = 0; i < n_; ++i) {
      Float* row = call_.result + 2 * (first + i * call_.width);
      hn::StoreInterleaved2(own_[i].re, own_[i].im, tag, lines < kLanes ? part : row);
      if (lines < kLanes) std::copy_n(part, 2 * lines, row);
    }
  }

 private:
  void transform(Index length) {
    const bool inverse = call_.kind.inverse;
    for (Index n = length; n > 1; n /= radix_of(n)) {
      const Index radix = radix_of(n);
      const auto pass = radix == 4   ? fft_pass<4, Float>
                        : radix == 2 ? fft_pass<2, Float>
                        : radix == 3 ? fft_pass<3, Float>
                        : radix == 5 ? fft_pass<5, Float>
                                     : fft_pass<0, Float>;
      pass(inverse ? own_.swapped() : own_, inverse ? spare_.swapped() : spare_, n, length / n,
           roots_, n_ / n);
      std::swap(own_, spare_);
    }
  }

  void normalise(Index entries) const {
    const auto factor = static_cast<Float>(1.0 / static_cast<double>(n_));
    for (Index i = 0; i < entries; ++i) own_.set(i, own_[i] * factor);
  }

  void to_half_spectrum() {
    const Index half = n_ / 2;
    transform(half);
    for (Index k = 1; k < half; ++k) {
      const Entries<Float> a = own_[k], b = own_[half - k].conjugate();
      spare_.set(k, (a + b).minus_i_times((a - b) * roots_[k]) * Float{0.5});
    }
    const Entries<Float> evens = own_[0].real(), odds = own_.swapped()[0].real();
    spare_.set(0, evens + odds);
    spare_.set(half, evens - odds);
    std::swap(own_, spare_);
  }

  void from_half_spectrum() {
    const Index half = n_ / 2;
    for (const Index k : {Index{0}, half}) own_.set(k, own_[k].real());
    for (Index k = 0; k < half; ++k) {
      const Entries<Float> a = own_[k], b = own_[half - k].conjugate();
      spare_.set(k, (a + b).plus_i_times((a - b) * std::conj(roots_[k])));
    }
    std::swap(own_, spare_);
    transform(half);
  }

  void to_odd_spectrum() {
    for (Index i = 0; i < n_; ++i)
      spare_.set(i, (i % 2 == 0 ? own_ : own_.swapped())[i / 2].real());
    std::swap(own_, spare_);
    transform(n_);
  }

  void from_odd_spectrum() {
    own_.set(0, own_[0].real());
    for (Index k = 1; k <= n_ / 2; ++k) own_.set(n_ - k, own_[k].conjugate());
    transform(n_);
    for (Index i = 0; i < n_; i += 2)
      own_.set(i / 2, {own_[i].re, own_[std::min(i + 1, n_ - 1)].re});
  }

  const FftCall<Float>& call_;
  Index n_;
  const std::complex<Float>* roots_;
  Buffer own_, spare_;
};

template <typename Float>
void transform_share(const FftCall<Float>& call, Index task, Index tasks) {
  constexpr Index kLanes = kLines<Float>;
  LineTransformer<Float> transformer(call);
  if (call.width == 1) {
    const Range own = share(call.batch, task, tasks, kLanes);
    for (Index first = own.begin; first < own.end; first += kLanes)
      transformer.along_rows(first, std::min(kLanes, own.end - first));
    return;
  }
  const Index groups = divide_up(call.width, kLanes);
  const Range own = share(call.batch * groups, task, tasks);
  for (Index i = own.begin; i < own.end; ++i) {
    const Index column = i % groups * kLanes;
    transformer.along_columns(i / groups * call.kind.length * call.width + column,
                              std::min(kLanes, call.width - column));
  }
}

void transform_floats(const FftCall<float>& call, Index task, Index tasks) {
  transform_share(call, task, tasks);
}

void transform_doubles(const FftCall<double>& call, Index task, Index tasks) {
  transform_share(call, task, tasks);
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

HWY_EXPORT(transform_floats);
HWY_EXPORT(transform_doubles);

bool has_fft(Index length) {
  constexpr Index kLongest = 4096;
  if (length < 2 || length > kLongest) return false;
  while (length > 1 && radix_of(length) <= kLargestRadix) length /= radix_of(length);
  return length == 1;
}

template <typename Float>
void fft(const FftCall<Float>& call, Threads& threads) {
  constexpr Index kMultiplyAdds = 16 * sizeof(Float);
  const Index lines = call.batch * call.width;
  const Index tasks = fine_task_count(threads, kMultiplyAdds * lines * call.kind.length,
                                      divide_up(lines, kLineOf<Float>));
  parallel_for(threads, tasks, [&](Index task) {
    if constexpr (std::is_same_v<Float, float>) {
      HWY_DYNAMIC_DISPATCH(transform_floats)(call, task, tasks);
    } else {
      HWY_DYNAMIC_DISPATCH(transform_doubles)(call, task, tasks);
    }
  });
}
template void fft(const FftCall<float>&, Threads&);
template void fft(const FftCall<double>&, Threads&);

}  // namespace systole::detail::kernels
#endif
