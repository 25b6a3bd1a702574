// What Winograd's convolution and its gradient share. Each transform works down the columns of a
// small square, and then along its rows. Each of a square's 16 places has its own matrix product.
// Highway includes this once for each instruction set, and toggles the guard in between.
#if defined(SYSTOLE_KERNELS_WINOGRAD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SYSTOLE_KERNELS_WINOGRAD_INL
#undef SYSTOLE_KERNELS_WINOGRAD_INL
#else
#define SYSTOLE_KERNELS_WINOGRAD_INL
#endif

#include <bit>

#include "cpu/kernels/rows-inl.hpp"
#include "cpu/kernels/winograd.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {

using WideVector = hn::Vec<Wide>;

constexpr Index kPlaces = 16;
/// The squares whose sums are in registers at once.
constexpr Index kSquaresInTile = kWide == 16 ? 12 : 6;

/// The floats from one place's matrix to the next: not a multiple of a page, which would put all 16
/// into one set of the cache.
constexpr Index staggered(Index size) { return round_up(size, 2 * kLine) + kLine; }

/// Channels in whole vectors, of which the last overlaps the one before it.
struct ChannelVectors {
  Range channels;

  Index count() const { return divide_up(channels.size(), kWide); }
  Index start(Index vector) const {
    return std::min(channels.begin + vector * kWide, channels.end - kWide);
  }
};

/// Transformed squares, [places, tiles, vectors, squares in a tile, lanes]. So the products find
/// their factors at constant offsets.
struct TransformedSquares {
  static constexpr Index kVectorStride = kSquaresInTile * kWide;

  TransformedSquares(Index tiles, Index vectors)
      : tile_stride(vectors * kVectorStride), place_stride(staggered(tiles * tile_stride)) {}

  Index size() const { return kPlaces * place_stride; }
  float* tile(Index place, Index index) const {
    return data + place * place_stride + index * tile_stride;
  }
  float* square(Index index) const {
    const auto tiles =
        static_cast<Index>(static_cast<std::uint32_t>(index) / unsigned{kSquaresInTile});
    return data + tiles * (tile_stride - kVectorStride) + index * kWide;
  }

  Index tile_stride, place_stride;
  float* data = nullptr;
};

/// Neighbouring squares of four results, in one row. The place of the first is in pixels.
struct RunOfSquares {
  Index image, row, column;
  /// Their numbers among those that are transformed at once.
  Range squares;
};

inline Index square_count(const ConvolutionSizes& sizes) {
  return sizes.batch * divide_up(sizes.axes[1].results, 2) * divide_up(sizes.axes[2].results, 2);
}

template <typename Visit>
HWY_INLINE void for_each_run(const ConvolutionSizes& sizes, Range squares, Visit visit) {
  const Index across = divide_up(sizes.axes[2].results, 2);
  const Index down = divide_up(sizes.axes[1].results, 2);
  Index column = squares.begin % across, row = squares.begin / across % down;
  Index image = squares.begin / across / down;
  for (Index first = 0; first < squares.size(); column = 0) {
    const Index end = std::min(squares.size(), first + across - column);
    visit(RunOfSquares{image, 2 * row, 2 * column, {first, end}});
    first = end;
    if (++row < down) continue;
    row = 0;
    ++image;
  }
}

/// Asks for the line so many floats from `data`, which may lie beyond its array.
template <bool kWrites>
HWY_INLINE void prefetch_at(const float* data, Index offset) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(data) + offset * sizeof(float);
  __builtin_prefetch(std::bit_cast<const void*>(address), kWrites ? 1 : 0, 2);
}

/// Applies `along` down the columns and then along the rows of the square that `load(i, j)` gives,
/// and passes each result to `store(i, j, value)`.
template <Index kFrom, Index kTo, typename Along, typename Load, typename Store>
HWY_INLINE void transform_square(Along along, Load load, Store store) {
  WideVector columns[kFrom][kTo], line[kFrom], row[kTo];
#pragma GCC unroll 4
  for (Index j = 0; j < kFrom; ++j) {
#pragma GCC unroll 4
    for (Index i = 0; i < kFrom; ++i) line[i] = load(i, j);
    along(line, columns[j]);
  }
#pragma GCC unroll 4
  for (Index i = 0; i < kTo; ++i) {
#pragma GCC unroll 4
    for (Index j = 0; j < kFrom; ++j) line[j] = columns[j][i];
    along(line, row);
#pragma GCC unroll 4
    for (Index j = 0; j < kTo; ++j) store(i, j, row[j]);
  }
}

/// Some channels of an array of images, whose windows start `low` pixels before their results.
struct SquaredImages {
  const float* data;
  Index height, width, channels, low_row, low_column;
  ChannelVectors vectors;
};

/// The same for the windows of a run, for one vector of channels. A window of four shares two
/// columns with the next.
template <Index kSide, typename Along>
HWY_INLINE void transform_run(Along along, const SquaredImages& images, const RunOfSquares& run,
                              Index vector, const TransformedSquares& to) {
  static constexpr float kZeros[kWide] = {};
  const Index width = images.width, stride = to.place_stride, below = 2 * width * images.channels;
  Input rows[kSide];
#pragma GCC unroll 4
  for (Index i = 0; i < kSide; ++i) {
    const Index row = run.row - images.low_row + i;
    const Index first = (run.image * images.height + row) * width * images.channels;
    rows[i] = row >= 0 && row < images.height
                  ? Input{images.data + first + images.vectors.start(vector), images.channels}
                  : Input{kZeros, 0};
  }
  Index column = run.column - images.low_column;
  WideVector columns[kSide][4], line[kSide], row[4];
  const auto take_column = [&](Index j) HWY_ATTR __attribute__((always_inline)) {
    const bool is_inside = column >= 0 && column < width;
#pragma GCC unroll 4
    for (Index i = 0; i < kSide; ++i) {
      line[i] = is_inside ? hn::LoadU(Wide(), rows[i].row(column)) : hn::Zero(Wide());
      if (is_inside && i + 2 >= kSide) prefetch_at<false>(rows[i].row(column), below);
    }
    along(line, columns[j]);
    ++column;
  };
  if constexpr (kSide == 4) {
    take_column(0);
    take_column(1);
  }
  for (Index index = run.squares.begin; index < run.squares.end; ++index) {
    take_column(kSide - 2);
    take_column(kSide - 1);
    float* place = to.square(index) + vector * TransformedSquares::kVectorStride;
#pragma GCC unroll 4
    for (Index i = 0; i < 4; ++i) {
#pragma GCC unroll 4
      for (Index j = 0; j < kSide; ++j) line[j] = columns[j][i];
      along(line, row);
#pragma GCC unroll 4
      for (Index j = 0; j < 4; ++j) hn::Store(row[j], Wide(), place + (4 * i + j) * stride);
      columns[0][i] = line[kSide - 2];
      columns[1][i] = line[kSide - 1];
    }
  }
}

template <Index kSide, typename Along>
HWY_INLINE void transform_pixels(Along along, const ConvolutionSizes& sizes,
                                 const SquaredImages images, Range squares,
                                 const TransformedSquares to) {
  for_each_run(sizes, squares, [&](const RunOfSquares& run) HWY_ATTR {
    for (Index v = 0; v < images.vectors.count(); ++v)
      transform_run<kSide>(along, images, run, v, to);
  });
}

HWY_NOINLINE inline void transform_inputs(const ConvolutionCall<float>& call, Range squares,
                                          ChannelVectors vectors, const TransformedSquares& to) {
  const auto mix = [](const WideVector* in, WideVector* out) HWY_ATTR {
    out[0] = hn::Sub(in[0], in[2]);
    out[1] = hn::Add(in[1], in[2]);
    out[2] = hn::Sub(in[2], in[1]);
    out[3] = hn::Sub(in[1], in[3]);
  };
  const ConvolutionAxis &down = call.sizes.axes[1], &across = call.sizes.axes[2];
  transform_pixels<4>(
      mix, call.sizes,
      {call.input, down.inputs, across.inputs, call.sizes.inputs, down.low, across.low, vectors},
      squares, to);
}

}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
