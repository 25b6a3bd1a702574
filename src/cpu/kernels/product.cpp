#include "cpu/kernels/product.hpp"

#include "cpu/kernels/tile.hpp"

namespace systole::detail::kernels {
namespace {

/// For a tile whose last vector would reach beyond the last column.
template <typename Float>
void multiply_ragged(typename TileKernels<Float>::Multiply kernel, Tile<Float> tile, Index rows,
                     Index width) {
  Float storage[kTileRows * kWidestPanelOf<Float>] = {};
  const Matrix<Float> padded = {storage, kWidestPanelOf<Float>};
  const Matrix<Float> result = tile.result;
  for (Index row = 0; tile.initial.data != nullptr && row < rows; ++row) {
    std::copy_n(tile.initial.row(row), width, padded.row(row));
  }
  tile.initial = tile.result = padded;
  tile.next_rows = 0;
  kernel(tile);
  for (Index row = 0; row < rows; ++row) std::copy_n(padded.row(row), width, result.row(row));
}

/// The offsets of the first and the last row of the panel after the given one. The last panel is
/// followed by the first, since a recurrence multiplies by the same matrix again.
template <typename Float>
Range next_panel(const PackedOf<Float>& right, Index block, Index column, Index panel_width) {
  column += panel_width;
  if (column >= right.columns) {
    column = 0;
    block = (block + 1) % right.blocks();
  }
  const Range depth = right.block(block);
  const Index begin = right.panel(depth, column) - right.data;
  return {begin, begin + (depth.size() - 1) * panel_width};
}

template <typename Float>
void multiply_panel(const ProductOf<Float>& product, const TileKernels<Float>& kernels, Index block,
                    Index column) {
  const PackedOf<Float>& right = product.right;
  const Range depth = right.block(block);
  const Index width = std::min(kernels.panel_width, product.used_columns - column);
  const Index vectors = divide_up(width, kernels.lanes);
  const InputOf<Float> initial = block == 0 ? product.initial : product.result;

  // Tiles of nearly equal height, because a short one cannot hide the latency of its additions.
  const Index tiles = divide_up(product.rows, kTileRows);
  const Index height = product.rows / tiles;
  const Index taller_tiles = product.rows % tiles;

  // The tiles share the fetching of the next panel, so that memory is busy all the time.
  const Index prefetches = depth.size() / kDepthPerPrefetch;
  const Range next = next_panel(right, block, column, kernels.panel_width);
  const Index step = next.size() / std::max<Index>(1, product.groups * tiles * prefetches);

  Tile<Float> tile = {};
  tile.depth = std::min(depth.end, product.used_depth) - depth.begin;
  tile.panel = right.panel(depth, column);
  tile.next_rows = divide_up(product.rows, tiles);
  tile.next_panel = {right.data + next.begin, step};
  const Matrix<Float> result = product.result.from(0, column);
  for (Index group = 0; group < product.groups; ++group) {
    Index row = group * product.group_rows;
    for (Index index = 0; index < tiles; ++index) {
      const Index rows = index < taller_tiles ? height + 1 : height;
      tile.left = product.left_is_transposed ? product.left.from(depth.begin, row)
                                             : product.left.from(row, depth.begin);
      tile.initial = initial.data != nullptr ? initial.from(row, column) : InputOf<Float>{};
      tile.result = result.from(row, 0);
      row += rows;
      if (index + 1 < tiles) {
        tile.next_result = result.row(row);
      } else if (group + 1 < product.groups) {
        tile.next_result = result.row((group + 1) * product.group_rows);
      } else {
        tile.next_result = result.data + width;
      }
      tile.upcoming = product.upcoming ? product.upcoming->take(prefetches) : Prefetch<Float>{};
      if (tile.upcoming.data == nullptr) tile.upcoming = {tile.panel, 0};
      const typename TileKernels<Float>::Multiply kernel =
          product.in_pairs ? kernels.multiply_pairs(rows, vectors)
                           : kernels.multiply(rows, vectors, product.left_is_transposed);
      if (width == vectors * kernels.lanes) {
        kernel(tile);
      } else {
        multiply_ragged(kernel, tile, rows, width);
      }
      tile.next_panel.data += step * prefetches;
    }
  }
}

}  // namespace

template <typename Float>
void UpcomingOf<Float>::add(InputOf<Float> matrix, Index rows, Index columns) {
  if (matrix.stride == columns) {
    if (end_ < kMostRuns)
      runs_[end_++] = {{matrix.data, kLineOf<Float>}, rows * columns / kLineOf<Float>};
    return;
  }
  for (Index column = 0; column < columns && end_ < kMostRuns; column += kLineOf<Float>) {
    runs_[end_++] = {{matrix.data + column, matrix.stride}, rows};
  }
}

template <typename Float>
Prefetch<Float> UpcomingOf<Float>::take(Index count) {
  while (first_ < end_ && runs_[first_].count < count) ++first_;
  if (first_ == end_) return {};
  Run& run = runs_[first_];
  const Prefetch<Float> taken = run.next;
  run.next.data += count * run.next.step;
  run.count -= count;
  return taken;
}

template <typename Float>
void multiply(const ProductOf<Float>& product) {
  const TileKernels<Float>& kernels = tile_kernels<Float>();
  for (Index block = 0; block * PackedOf<Float>::kBlockDepth < product.used_depth; ++block) {
    for (Index column = 0; column < product.used_columns; column += kernels.panel_width) {
      multiply_panel(product, kernels, block, column);
    }
  }
}

template class UpcomingOf<float>;
template class UpcomingOf<double>;
template void multiply(const ProductOf<float>&);
template void multiply(const ProductOf<double>&);

}  // namespace systole::detail::kernels
