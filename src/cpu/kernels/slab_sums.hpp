// The gradient of a convolution's weight is a sum over all pixels. Those are cut into slabs by the
// shapes alone, and the slabs' sums are added in order, so the bits do not depend on the threads.
#pragma once

#include <bit>

#include "cpu/kernels/convolution.hpp"
#include "cpu/kernels/convolution_parts.hpp"

namespace systole::detail::kernels {

/// Of a depthwise convolution, a chunk stays in the second cache. Otherwise each patch reads and
/// writes the sums, and needs enough pixels to repay that.
inline Index gradient_chunk_pixels(const ConvolutionSizes& sizes) {
  if (sizes.is_depthwise()) return std::max<Index>(64, (1 << 15) / sizes.groups);
  return sizes.pixels() < 4096 ? 512 : 1024;
}

/// A power of two, which threads can share evenly.
inline Index slab_count(const ConvolutionSizes& sizes) {
  constexpr Index kMostSlabs = 64, kMostSums = 1 << 19;
  const Index most = std::min(
      {kMostSlabs, sizes.pixels() / gradient_chunk_pixels(sizes), kMostSums / sizes.weights()});
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(std::max<Index>(1, most))));
}

/// The weight's cotangent, or a slab's share of it until those are added up.
template <typename Element>
class SlabSums {
  using Sum = SumOf<Element>;

 public:
  SlabSums(const ConvolutionCall<Element>& call, const ConvolutionSizes& sizes)
      : result_(call.result),
        slabs_(slab_count(sizes)),
        shares_{reinterpret_cast<Sum*>(align_to_line(call.scratch)), sizes.weights()} {}

  Index slabs() const { return slabs_; }
  /// The scratch that is left.
  Sum* end() const { return align_to_line(shares_.row(slabs_ > 1 ? slabs_ : 0)); }

  /// Row r of `sums` goes to element `first + rows[r]`.
  void store(Index slab, InputOf<Sum> sums, Index columns, Index first,
             std::span<const Index> rows) const {
    if (slabs_ == 1) {
      window_kernels<Element>().store(sums, std::ssize(rows), columns, result_ + first,
                                      rows.data());
    } else {
      window_kernels<Sum>().store(sums, std::ssize(rows), columns, shares_.row(slab) + first,
                                  rows.data());
    }
  }

  void add_up(Threads& threads) const {
    if (slabs_ == 1) return;
    const Index size = shares_.stride;
    share_items(threads, kCostOfReading * slabs_ * size, divide_up(size, kLine), [&](Range lines) {
      const Index first = lines.begin * kLine;
      window_kernels<Element>().add_up(shares_.from(0, first), slabs_,
                                       std::min(size, lines.end * kLine) - first, result_ + first);
    });
  }

 private:
  Element* result_;
  Index slabs_;
  Matrix<Sum> shares_;
};

}  // namespace systole::detail::kernels
