#include "cpu/kernels/pack.hpp"

#include "cpu/kernels/transpose.hpp"

namespace systole::detail::kernels {
namespace {

/// Calls `fill(rows, column, width)` for each panel in one of `parts` pieces of `packed`.
template <typename Fill>
void for_each_panel(const Packed& packed, Index part, Index parts, Fill fill) {
  const Index width = tile_kernels().panel_width;
  const Index per_block = divide_up(packed.columns, width);
  const Range panels = share(packed.blocks() * per_block, part, parts);
  for (Index panel = panels.begin; panel < panels.end; ++panel) {
    const Index column = panel % per_block * width;
    fill(packed.block(panel / per_block), column, std::min(width, packed.columns - column));
  }
}

}  // namespace

void pack(Input source, const Packed& packed, Index part, Index parts) {
  const TileKernels& kernels = tile_kernels();
  for_each_panel(packed, part, parts, [&](Range rows, Index column, Index width) {
    kernels.pack_panel(source.from(rows.begin, column), rows.size(), width,
                       packed.panel(rows, column));
  });
}

void pack_transposed(Input source, const Packed& packed, Index part, Index parts) {
  const Index panel_width = tile_kernels().panel_width;
  for_each_panel(packed, part, parts, [&](Range rows, Index column, Index width) {
    float* panel = packed.panel(rows, column);
    if (width % kLine != 0) std::fill_n(panel, rows.size() * panel_width, 0.0F);
    transpose(source.from(column, rows.begin), width, rows.size(), {panel, panel_width});
  });
}

}  // namespace systole::detail::kernels
