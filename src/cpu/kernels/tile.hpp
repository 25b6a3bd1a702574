#pragma once

#include "cpu/kernels/matrix.hpp"

namespace systole::detail::kernels {

/// The most rows that a tile has.
constexpr Index kTileRows = 6;
/// A multiple of every instruction set's panel width.
template <typename Float>
constexpr Index kWidestPanelOf = 4 * kLineOf<Float>;
constexpr Index kWidestPanel = kWidestPanelOf<float>;
/// A tile prefetches once from each `Prefetch` for so much of its depth.
constexpr Index kDepthPerPrefetch = 4;

/// Addresses to bring into the second-level cache: `data`, then every `step` floats.
template <typename Float>
struct Prefetch {
  const Float* data;
  Index step;
};

/// result = initial + left * panel, for a block of the result that fits in registers.
template <typename Float>
struct Tile {
  Index depth;
  InputOf<Float> left;     // [rows, depth], or its transpose
  const Float* panel;      // [depth, panel width], aligned to a vector
  InputOf<Float> initial;  // [rows, vectors * lanes]; zero if null
  Matrix<Float> result;    // [rows, vectors * lanes]

  // What to prefetch.
  const Float* next_result;  // [next_rows, panel width], with the stride of `result`
  Index next_rows;
  Prefetch<Float> next_panel;  // each address stands for a whole row of a panel
  Prefetch<Float> upcoming;    // each address stands for a cache line
};

/// The inner loops of a matrix product, for one instruction set.
template <typename Float>
struct TileKernels {
  using Multiply = void (*)(const Tile<Float>&);

  Index lanes;
  Index panel_width;
  /// The kernel for 1 to `kTileRows` rows and 1 to `panel_width / lanes` vectors.
  Multiply (*multiply)(Index rows, Index vectors, bool left_is_transposed);
  /// Copies [depth, width] into a panel, and fills the rest of the last vector with zeros.
  void (*pack_panel)(InputOf<Float> source, Index depth, Index width, Float* panel);
  /// As `multiply`, where each float of the operands is a pair of bf16s. Null if there is none.
  Multiply (*multiply_pairs)(Index rows, Index vectors) = nullptr;
};

/// The kernels for the best instruction set that this machine has. Here and in all that is built on
/// them, `Float` is float or double.
template <typename Float = float>
const TileKernels<Float>& tile_kernels();
template <>
const TileKernels<float>& tile_kernels();
template <>
const TileKernels<double>& tile_kernels();

/// Whether this machine multiplies pairs of bf16s, and faster than it does their floats.
bool multiplies_pairs();

}  // namespace systole::detail::kernels
