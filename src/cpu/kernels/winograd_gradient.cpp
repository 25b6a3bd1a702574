// The transpose of Winograd's convolution in its weight. Each place sums the products of the
// transformed inputs and cotangents over the squares, and those sums are transformed back once.
#include "cpu/kernels/convolution_parts.hpp"
#include "cpu/kernels/slab_sums.hpp"
#include "cpu/kernels/targets.hpp"
#include "cpu/kernels/winograd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/winograd_gradient.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/winograd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

HWY_NOINLINE void transform_cotangents(const ConvolutionCall<float>& call, Range squares,
                                       ChannelVectors vectors, const TransformedSquares& to) {
  const auto unfold = [](const WideVector* in, WideVector* out) HWY_ATTR {
    out[0] = in[0];
    out[1] = hn::Add(in[0], in[1]);
    out[2] = hn::Sub(in[0], in[1]);
    out[3] = hn::Neg(in[1]);
  };
  const auto& [unused, down, across] = call.sizes.axes;
  transform_pixels<2>(
      unfold, call.sizes,
      {call.factor, down.results, across.results, call.sizes.outputs, 0, 0, vectors}, squares, to);
}

/// Adds the sums over the squares for some lanes of an input vector and some output vectors. Each
/// `Input` has a row for each tile.
template <Index kRows, Index kVectors>
HWY_INLINE void add_products(Input mixed, Input cotangents, Index squares, Output totals) {
  WideVector sums[kRows][kVectors];
#pragma GCC unroll 16
  for (Index r = 0; r < kRows; ++r) {
#pragma GCC unroll 2
    for (Index v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(Wide());
  }
  for (Index tile = 0; tile * kSquaresInTile < squares; ++tile) {
    const float *left = mixed.row(tile), *right = cotangents.row(tile);
    const float* const end =
        left + std::min(kSquaresInTile, squares - tile * kSquaresInTile) * kWide;
    do {
      WideVector row[kVectors];
#pragma GCC unroll 2
      for (Index v = 0; v < kVectors; ++v)
        row[v] = hn::Load(Wide(), right + v * TransformedSquares::kVectorStride);
#pragma GCC unroll 16
      for (Index r = 0; r < kRows; ++r) {
        const auto factor = hn::Set(Wide(), left[r]);
#pragma GCC unroll 2
        for (Index v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(factor, row[v], sums[r][v]);
      }
      left += kWide;
      right += kWide;
    } while (left != end);
  }
#pragma GCC unroll 2
  for (Index v = 0; v < kVectors; ++v) {
#pragma GCC unroll 16
    for (Index r = 0; r < kRows; ++r) {
      float* to = totals.row(v) + r * kWide;
      hn::Store(hn::Add(sums[r][v], hn::Load(Wide(), to)), Wide(), to);
    }
  }
}

/// The gradient for some inputs and outputs, from one slab of the squares.
class SquareSums {
 public:
  SquareSums(const ConvolutionCall<float>& call, Range inputs, Range outputs)
      : call_(call),
        inputs_{inputs},
        outputs_{outputs},
        rows_(inputs_.count() * kWide),
        place_stride_(staggered(outputs_.count() * rows_ * kWide)),
        mixed_(kAtOnce / kSquaresInTile, inputs_.count()),
        cotangents_(kAtOnce / kSquaresInTile, outputs_.count()) {
    const Index factors = std::max(mixed_.size() + cotangents_.size(), 9 * outputs.size());
    sums_ = thread_scratch(kPlaces * place_stride_ + factors);
    mixed_.data = std::fill_n(sums_, kPlaces * place_stride_, 0.0F);
    cotangents_.data = mixed_.data + mixed_.size();
  }

  void add(Range squares) const {
    for (Index first = squares.begin; first < squares.end; first += kAtOnce) {
      const Range some = {first, std::min(squares.end, first + kAtOnce)};
      transform_inputs(call_, some, inputs_, mixed_);
      transform_cotangents(call_, some, outputs_, cotangents_);
      for (Index place = 0; place < kPlaces; ++place) add_place(place, some.size());
    }
  }

  void store(const SlabSums<float>& totals, Index slab) const {
    const auto gather = [](const WideVector* in, WideVector* out) HWY_ATTR {
      const auto half = hn::Set(Wide(), 0.5F), middle = hn::Mul(half, hn::Add(in[1], in[2]));
      out[0] = hn::Add(in[0], middle);
      out[1] = hn::Mul(half, hn::Sub(in[1], in[2]));
      out[2] = hn::Add(middle, in[3]);
    };
    const Range inputs = inputs_.channels, outputs = outputs_.channels;
    const Output taps = {mixed_.data, outputs.size()};
    std::array<Index, 9> rows{};
    for (Index tap = 0; tap < 9; ++tap) rows[tap] = tap * call_.sizes.inputs * call_.sizes.outputs;
    for (Index input = inputs.begin; input < inputs.end; ++input) {
      const Index vector = (input - inputs.begin) / kWide;
      const Index row = vector * kWide + input - inputs_.start(vector);
      for (Index v = 0; v < outputs_.count(); ++v) {
        const Input places = {sums_ + (v * rows_ + row) * kWide, place_stride_};
        const Output own = taps.from(0, outputs_.start(v) - outputs.begin);
        transform_square<4, 3>(
            gather,
            [&](Index i, Index j) HWY_ATTR { return hn::Load(Wide(), places.row(4 * i + j)); },
            [&](Index i, Index j, WideVector value)
                HWY_ATTR { hn::StoreU(value, Wide(), own.row(3 * i + j)); });
      }
      totals.store(slab, taps, outputs.size(), input * call_.sizes.outputs + outputs.begin, rows);
    }
  }

 private:
  /// More squares repay reading and writing the sums, and fewer stay nearer to the core.
  static constexpr Index kAtOnce = 48;

  void add_place(Index place, Index squares) const {
    constexpr Index kStride = TransformedSquares::kVectorStride;
    constexpr Index kRows = kWide == 16 ? 8 : std::min<Index>(4, kWide);
    const auto left = [&](Index row) {
      return Input{mixed_.tile(place, 0) + row / kWide * kStride + row % kWide, mixed_.tile_stride};
    };
    for (Index v = 0; v < outputs_.count(); v += 2) {
      const Input right = {cotangents_.tile(place, 0) + v * kStride, cotangents_.tile_stride};
      const Output totals = {sums_ + place * place_stride_ + v * rows_ * kWide, rows_ * kWide};
      if (v + 1 < outputs_.count()) {
        for (Index row = 0; row < rows_; row += kRows)
          add_products<kRows, 2>(left(row), right, squares, totals.from(0, row * kWide));
      } else {
        for (Index row = 0; row < rows_; row += kWide)
          add_products<kWide, 1>(left(row), right, squares, totals.from(0, row * kWide));
      }
    }
  }

  const ConvolutionCall<float>& call_;
  ChannelVectors inputs_, outputs_;
  Index rows_, place_stride_;
  TransformedSquares mixed_, cotangents_;
  float* sums_;  // [places, output vectors, rows, lanes]
};

/// Each part has at least a whole vector.
Range share_channels(Index channels, Index part, Index parts) {
  const Range lines = share(channels / kLine, part, parts);
  return {lines.begin * kLine, part + 1 == parts ? channels : lines.end * kLine};
}

/// Returns whether the result is finite.
bool sum_over_squares(const ConvolutionCall<float>& call, Threads& threads) {
  // The sums for so many stay in the second cache, beside their factors.
  constexpr Index kMostChannels = 64;
  const ConvolutionSizes& sizes = call.sizes;
  const SlabSums<float> totals(call, sizes);
  const Index input_parts = divide_up(sizes.inputs / kLine * kLine, kMostChannels);
  const Index output_parts =
      std::clamp(divide_up(threads.count(), totals.slabs() * input_parts),
                 divide_up(sizes.outputs / kLine * kLine, kMostChannels), sizes.outputs / kLine);
  const Index items = totals.slabs() * input_parts * output_parts;
  share_items(threads, convolution_cost(sizes), items, [&](Range own) {
    for (Index item = own.begin; item < own.end; ++item) {
      const Index slab = item / output_parts / input_parts;
      const SquareSums sums(
          call, share_channels(sizes.inputs, item / output_parts % input_parts, input_parts),
          share_channels(sizes.outputs, item % output_parts, output_parts));
      sums.add(share(square_count(sizes), slab, totals.slabs()));
      sums.store(totals, slab);
    }
  });
  totals.add_up(threads);
  return sum_over(sizes.weights(), [&](auto tag, Index i) HWY_ATTR {
           return hn::Mul(hn::LoadU(tag, call.result + i), hn::Zero(tag));
         }) == 0;
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

HWY_EXPORT(sum_over_squares);
void winograd_gradient(const ConvolutionCall<float>& call, Threads& threads) {
  // The transforms spread an infinity to all taps as NaN, where the plain sum keeps it to its own.
  if (!HWY_DYNAMIC_DISPATCH(sum_over_squares)(call, threads)) convolution_gradient(call, threads);
}

}  // namespace systole::detail::kernels
#endif
