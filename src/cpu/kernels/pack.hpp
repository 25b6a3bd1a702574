#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/tile.hpp"

namespace systole::detail::kernels {

/// The right operand of a product, [depth, columns], in the order in which tiles read it: blocks of
/// depth, each a run of panels, each [the block's depth, the panel width].
template <typename Float>
struct PackedOf {
  /// Deep enough to repay loading and storing a tile's sums, while a panel stays near the core.
  static constexpr Index kBlockDepth = 256;

  Float* data;  // aligned to a cache line
  Index depth, columns;

  /// The floats that it takes on any machine: whole cache lines.
  static Index size(Index depth, Index columns) {
    return depth * round_up(columns, kWidestPanelOf<Float>);
  }
  Float* end() const { return data + size(depth, columns); }

  Index blocks() const { return divide_up(depth, kBlockDepth); }
  Range block(Index index) const {
    return {index * kBlockDepth, std::min(depth, (index + 1) * kBlockDepth)};
  }
  Float* panel(Range rows, Index column) const {
    return data + size(rows.begin, columns) + rows.size() * column;
  }
};
using Packed = PackedOf<float>;

/// Calls `fill(rows, column, width)` for each panel in one of `parts` pieces of `packed`.
template <typename Float, typename Fill>
void for_each_panel(const PackedOf<Float>& packed, Index part, Index parts, Fill fill) {
  const Index width = tile_kernels<Float>().panel_width;
  const Index per_block = divide_up(packed.columns, width);
  const Range panels = share(packed.blocks() * per_block, part, parts);
  for (Index panel = panels.begin; panel < panels.end; ++panel) {
    const Index column = panel % per_block * width;
    fill(packed.block(panel / per_block), column, std::min(width, packed.columns - column));
  }
}

/// Fills one of `parts` pieces of `packed` from `source`, which is [depth, columns].
template <typename Float = float>
void pack(InputOf<Float> source, const PackedOf<Float>& packed, Index part = 0, Index parts = 1);

/// The same from a `source` that is [columns, depth].
template <typename Float = float>
void pack_transposed(InputOf<Float> source, const PackedOf<Float>& packed, Index part = 0,
                     Index parts = 1);

}  // namespace systole::detail::kernels
