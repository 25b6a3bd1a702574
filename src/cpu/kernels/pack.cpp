#include "cpu/kernels/pack.hpp"

#include "cpu/kernels/transpose.hpp"

namespace systole::detail::kernels {

template <typename Float>
void pack(InputOf<Float> source, const PackedOf<Float>& packed, Index part, Index parts) {
  const TileKernels<Float>& kernels = tile_kernels<Float>();
  for_each_panel(packed, part, parts, [&](Range rows, Index column, Index width) {
    kernels.pack_panel(source.from(rows.begin, column), rows.size(), width,
                       packed.panel(rows, column));
  });
}

template <typename Float>
void pack_transposed(InputOf<Float> source, const PackedOf<Float>& packed, Index part,
                     Index parts) {
  const Index panel_width = tile_kernels<Float>().panel_width;
  for_each_panel(packed, part, parts, [&](Range rows, Index column, Index width) {
    Float* panel = packed.panel(rows, column);
    if (width % kLineOf<Float> != 0) std::fill_n(panel, rows.size() * panel_width, Float{0});
    transpose(source.from(column, rows.begin), width, rows.size(),
              Matrix<Float>{panel, panel_width});
  });
}

template void pack(InputOf<float>, const PackedOf<float>&, Index, Index);
template void pack(InputOf<double>, const PackedOf<double>&, Index, Index);
template void pack_transposed(InputOf<float>, const PackedOf<float>&, Index, Index);
template void pack_transposed(InputOf<double>, const PackedOf<double>&, Index, Index);

}  // namespace systole::detail::kernels
