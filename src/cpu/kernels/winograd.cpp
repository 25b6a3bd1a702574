#include "cpu/kernels/winograd.hpp"

#include <cmath>

#include "cpu/kernels/convolution_parts.hpp"
#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/winograd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/winograd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

constexpr Index kVectorsInPanel = HWY_ARCH_ARM_A64 ? 4 : 2;

/// [places, panels, inputs, the panel's vectors, lanes]
struct TransformedWeight {
  explicit TransformedWeight(const ConvolutionCall<float>& call)
      : inputs(call.sizes.inputs),
        outputs{{0, call.sizes.outputs}},
        place_stride(staggered(inputs * outputs.count() * kWide)),
        data(align_to_line(call.scratch)) {}

  /// Of the panel that starts with vector `first`.
  Index vectors(Index first) const { return std::min(kVectorsInPanel, outputs.count() - first); }
  float* row(Index place, Index first, Index input) const {
    return data + place * place_stride + (first * inputs + input * vectors(first)) * kWide;
  }

  Index inputs;
  ChannelVectors outputs;
  Index place_stride;
  float* data;
};

void transform_weight(const ConvolutionCall<float>& call, Range inputs) {
  const TransformedWeight weight(call);
  const Index outputs = call.sizes.outputs, tap_stride = call.sizes.inputs * outputs;
  const auto spread = [](const WideVector* in, WideVector* out) HWY_ATTR {
    const auto half = hn::Set(Wide(), 0.5F), ends = hn::Add(in[0], in[2]);
    out[0] = in[0];
    out[1] = hn::Mul(half, hn::Add(ends, in[1]));
    out[2] = hn::Mul(half, hn::Sub(ends, in[1]));
    out[3] = in[2];
  };
  // A few inputs at a time, so that both arrays are visited in runs.
  constexpr Index kRun = 8;
  for (Index begin = inputs.begin; begin < inputs.end; begin += kRun) {
    for (Index v = 0; v < weight.outputs.count(); ++v) {
      const Index within = v % kVectorsInPanel;
      for (Index input = begin; input < std::min(inputs.end, begin + kRun); ++input) {
        const float* taps = call.factor + input * outputs + weight.outputs.start(v);
        float* places = weight.row(0, v - within, input) + within * kWide;
        transform_square<3, 4>(
            spread,
            [&](Index i, Index j)
                HWY_ATTR { return hn::LoadU(Wide(), taps + (3 * i + j) * tap_stride); },
            [&](Index i, Index j, WideVector value)
                HWY_ATTR { hn::Store(value, Wide(), places + (4 * i + j) * weight.place_stride); });
      }
    }
  }
}

/// One place of a tile times a panel, for a block of the inputs. `upcoming` is read as the panel
/// is.
template <Index kVectors>
HWY_INLINE void multiply_squares(const float* squares, const float* panel, Range inputs,
                                 const float* upcoming, float* products) {
  constexpr Index kStride = TransformedSquares::kVectorStride;
  WideVector sums[kSquaresInTile][kVectors];
#pragma GCC unroll 12
  for (Index r = 0; r < kSquaresInTile; ++r) {
#pragma GCC unroll 4
    for (Index v = 0; v < kVectors; ++v) sums[r][v] = hn::Zero(Wide());
  }
  squares += inputs.begin / kWide * kStride;
  for (Index left = inputs.size(); left > 0; left -= kWide, squares += kStride) {
    const float* lane = squares + std::max<Index>(0, kWide - left);
    do {
      WideVector row[kVectors];
      if constexpr (kVectors > 1) __builtin_prefetch(upcoming, 0, 2);
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v) row[v] = hn::Load(Wide(), panel + v * kWide);
#pragma GCC unroll 12
      for (Index r = 0; r < kSquaresInTile; ++r) {
        const auto factor = hn::Set(Wide(), lane[r * kWide]);
#pragma GCC unroll 4
        for (Index v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(factor, row[v], sums[r][v]);
      }
      panel += kVectors * kWide;
      upcoming += kVectors * kWide;
    } while (++lane != squares + kWide);
  }
#pragma GCC unroll 4
  for (Index v = 0; v < kVectors; ++v) {
#pragma GCC unroll 12
    for (Index r = 0; r < kSquaresInTile; ++r) {
      float* to = products + v * kStride + r * kWide;
      hn::Store(inputs.begin > 0 ? hn::Add(sums[r][v], hn::Load(Wide(), to)) : sums[r][v], Wide(),
                to);
    }
  }
}

template <Index kVectors = kVectorsInPanel>
HWY_INLINE void multiply_panel(const TransformedSquares& mixed, const TransformedWeight& weight,
                               const TransformedSquares& products, Index tiles, Index place,
                               Index first) {
  if constexpr (kVectors > 1) {
    if (weight.vectors(first) < kVectors)
      return multiply_panel<kVectors - 1>(mixed, weight, products, tiles, place, first);
  }
  for (Index input = 0; input < weight.inputs; input += kTermsInBlock) {
    const Range inputs = {input, std::min(weight.inputs, input + kTermsInBlock)};
    const float* panel = weight.row(place, first, input);
    // The tiles fetch the next block of the weight in turns, each a line of every row.
    const Index size = inputs.size() * kVectors * kWide;
    const float* next = std::min<const float*>(
        panel + size, weight.data + kPlaces * weight.place_stride - size - kLine);
    for (Index tile = 0; tile < tiles; ++tile) {
      multiply_squares<kVectors>(mixed.tile(place, tile), panel, inputs, next + tile % 2 * kLine,
                                 products.tile(place, tile) + first * products.kVectorStride);
    }
  }
}

/// The transforms subtract an infinity from itself, where the plain sum keeps it.
HWY_NOINLINE void mend_pixel(const ConvolutionCall<float>& call, Index image, Index row,
                             Index column) {
  const ConvolutionAxis &down = call.sizes.axes[1], &across = call.sizes.axes[2];
  if (row >= down.results || column >= across.results) return;
  const Index inputs = call.sizes.inputs, outputs = call.sizes.outputs;
  float* sums = call.result + ((image * down.results + row) * across.results + column) * outputs;
  if (std::all_of(sums, sums + outputs, [](float sum) { return std::isfinite(sum); })) return;
  std::fill_n(sums, outputs, 0.0F);
  for (Index tap = 0; tap < 9; ++tap) {
    const Index i = row - down.low + tap / 3, j = column - across.low + tap % 3;
    if (i < 0 || i >= down.inputs || j < 0 || j >= across.inputs) continue;
    const float* pixel = call.input + ((image * down.inputs + i) * across.inputs + j) * inputs;
    for (Index input = 0; input < inputs; ++input) {
      const float* weights = call.factor + (tap * inputs + input) * outputs;
      for_each_vector(outputs, [&](auto tag, Index k) HWY_ATTR {
        hn::StoreU(hn::MulAdd(hn::Set(tag, pixel[input]), hn::LoadU(tag, weights + k),
                              hn::LoadU(tag, sums + k)),
                   tag, sums + k);
      });
    }
  }
}

HWY_NOINLINE void transform_products(const ConvolutionCall<float>& call, Range squares,
                                     const TransformedSquares products) {
  const auto fold = [](const WideVector* in, WideVector* out) HWY_ATTR {
    out[0] = hn::Add(in[0], hn::Add(in[1], in[2]));
    out[1] = hn::Sub(hn::Sub(in[1], in[2]), in[3]);
  };
  const Index height = call.sizes.axes[1].results, width = call.sizes.axes[2].results;
  const Index outputs = call.sizes.outputs, stride = products.place_stride;
  const ChannelVectors vectors{{0, outputs}};
  for_each_run(call.sizes, squares, [&](const RunOfSquares& run) HWY_ATTR {
    const bool has_second_row = run.row + 1 < height;
    auto flaws = hn::Zero(Wide());
    for (Index v = 0; v < vectors.count(); ++v) {
      float* row =
          call.result + (run.image * height + run.row) * width * outputs + vectors.start(v);
      Index column = run.column;
      for (Index index = run.squares.begin; index < run.squares.end; ++index, column += 2) {
        const float* places = products.square(index) + v * TransformedSquares::kVectorStride;
        auto total = hn::Zero(Wide());
        transform_square<4, 2>(
            fold,
            [&](Index i, Index j)
                HWY_ATTR { return hn::Load(Wide(), places + (4 * i + j) * stride); },
            [&](Index i, Index j, WideVector value) HWY_ATTR {
              total = hn::Add(total, value);
              if ((i == 1 && !has_second_row) || (j == 1 && column + 1 == width)) return;
              float* pixel = row + (i * width + column + j) * outputs;
              hn::StoreU(value, Wide(), pixel);
              prefetch_at<true>(pixel, 2 * width * outputs);
            });
        flaws = hn::MulAdd(total, hn::Zero(Wide()), flaws);
      }
    }
    if (hn::AllTrue(Wide(), hn::Eq(flaws, flaws))) return;
    for (Index pixel = 0; pixel < 4 * run.squares.size(); ++pixel)
      mend_pixel(call, run.image, run.row + pixel % 2, run.column + pixel / 2);
  });
}

void convolve_squares(const ConvolutionCall<float>& call, Range squares, Index tiles) {
  const TransformedWeight weight(call);
  const ChannelVectors inputs{{0, call.sizes.inputs}};
  TransformedSquares mixed(tiles, inputs.count()), products(tiles, weight.outputs.count());
  mixed.data = thread_scratch(mixed.size() + products.size());
  products.data = mixed.data + mixed.size();
  transform_inputs(call, squares, inputs, mixed);
  for (Index place = 0; place < kPlaces; ++place) {
    for (Index first = 0; first < weight.outputs.count(); first += kVectorsInPanel)
      multiply_panel(mixed, weight, products, tiles, place, first);
  }
  transform_products(call, squares, products);
}

void convolve_by_squares(const ConvolutionCall<float>& call, Threads& threads) {
  const Index weights = kPlaces * call.sizes.inputs * call.sizes.outputs;
  share_items(threads, kCostOfReading * weights, call.sizes.inputs,
              [&](Range inputs) { transform_weight(call, inputs); });

  // While the weights fit into the second cache, a tile at a time stays near the core. Larger
  // weights come from further away, and must then meet more squares on each visit.
  constexpr Index kNearWeights = 1 << 17;
  const Index at_once = (weights <= kNearWeights ? 12 : 96) / kSquaresInTile;
  const Index squares = square_count(call.sizes), tiles = divide_up(squares, kSquaresInTile);
  const Index items = std::min(tiles, round_up(divide_up(tiles, at_once), threads.count()));
  share_items(threads, squares * weights, items, [&](Range own) {
    for (Index item = own.begin; item < own.end; ++item) {
      const Range some = share(squares, item, items, kSquaresInTile);
      convolve_squares(call, some, divide_up(some.size(), kSquaresInTile));
    }
  });
}

Index transformed_weight_size(Index inputs, Index outputs) {
  return kPlaces * staggered(inputs * round_up(outputs, kLine));
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

bool fits_winograd(const ConvolutionSizes& sizes) {
  const auto fits = [](const ConvolutionAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.input_dilation == 1 && axis.tap_dilation == 1;
  };
  return sizes.axes[0] == ConvolutionAxis() && fits(sizes.axes[1]) && fits(sizes.axes[2]) &&
         sizes.groups == 1 && std::min(sizes.inputs, sizes.outputs) >= kLine;
}

HWY_EXPORT(transformed_weight_size);
Index winograd_scratch(Index inputs, Index outputs) {
  return kLine + HWY_DYNAMIC_DISPATCH(transformed_weight_size)(inputs, outputs);
}

HWY_EXPORT(convolve_by_squares);
void winograd(const ConvolutionCall<float>& call, Threads& threads) {
  HWY_DYNAMIC_DISPATCH(convolve_by_squares)(call, threads);
}

}  // namespace systole::detail::kernels
#endif
