#pragma once

#include "cpu/kernels/matrix.hpp"

namespace systole::detail::kernels {

/// The most rows that a tile has.
constexpr Index kTileRows = 6;
/// A multiple of every instruction set's panel width.
constexpr Index kWidestPanel = 64;
/// A tile prefetches once from each `Prefetch` for so much of its depth.
constexpr Index kDepthPerPrefetch = 4;

/// Addresses to bring into the second-level cache: `data`, then every `step` floats.
struct Prefetch {
  const float* data;
  Index step;
};

/// result = initial + left * panel, for a block of the result that fits in registers.
struct Tile {
  Index depth;
  Input left;          // [rows, depth], or its transpose
  const float* panel;  // [depth, panel width], aligned to a vector
  Input initial;       // [rows, vectors * lanes]; zero if null
  Output result;       // [rows, vectors * lanes]

  // What to prefetch.
  const float* next_result;  // [next_rows, panel width], with the stride of `result`
  Index next_rows;
  Prefetch next_panel;  // each address stands for a whole row of a panel
  Prefetch upcoming;    // each address stands for a cache line
};

/// The inner loops of a matrix product, for one instruction set.
struct TileKernels {
  using Multiply = void (*)(const Tile&);

  Index lanes;
  Index panel_width;
  /// The kernel for 1 to `kTileRows` rows and 1 to `panel_width / lanes` vectors.
  Multiply (*multiply)(Index rows, Index vectors, bool left_is_transposed);
  /// Copies [depth, width] into a panel, and fills the rest of the last vector with zeros.
  void (*pack_panel)(Input source, Index depth, Index width, float* panel);
};

/// The kernels for the best instruction set that this machine has.
const TileKernels& tile_kernels();

}  // namespace systole::detail::kernels
