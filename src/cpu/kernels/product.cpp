#include "cpu/kernels/product.hpp"

#include "cpu/kernels/tile.hpp"

namespace systole::detail::kernels {
namespace {

/// For a tile whose last vector would reach beyond the last column.
void multiply_ragged(TileKernels::Multiply kernel, Tile tile, Index rows, Index width) {
  float storage[kTileRows * kWidestPanel] = {};
  const Output padded = {storage, kWidestPanel};
  const Output result = tile.result;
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
Range next_panel(const Packed& right, Index block, Index column, Index panel_width) {
  column += panel_width;
  if (column >= right.columns) {
    column = 0;
    block = (block + 1) % right.blocks();
  }
  const Range depth = right.block(block);
  const Index begin = right.panel(depth, column) - right.data;
  return {begin, begin + (depth.size() - 1) * panel_width};
}

void multiply_panel(const Product& product, const TileKernels& kernels, Index block, Index column) {
  const Packed& right = product.right;
  const Range depth = right.block(block);
  const Index width = std::min(kernels.panel_width, product.used_columns - column);
  const Index vectors = divide_up(width, kernels.lanes);
  const Input initial = block == 0 ? product.initial : product.result;

  // Tiles of nearly equal height, because a short one cannot hide the latency of its additions.
  const Index tiles = divide_up(product.rows, kTileRows);
  const Index height = product.rows / tiles;
  const Index taller_tiles = product.rows % tiles;

  // The tiles share the fetching of the next panel, so that memory is busy all the time.
  const Index prefetches = depth.size() / kDepthPerPrefetch;
  const Range next = next_panel(right, block, column, kernels.panel_width);
  const Index step = next.size() / std::max<Index>(1, product.groups * tiles * prefetches);

  Tile tile = {};
  tile.depth = std::min(depth.end, product.used_depth) - depth.begin;
  tile.panel = right.panel(depth, column);
  tile.next_rows = divide_up(product.rows, tiles);
  tile.next_panel = {right.data + next.begin, step};
  const Output result = product.result.from(0, column);
  for (Index group = 0; group < product.groups; ++group) {
    Index row = group * product.group_rows;
    for (Index index = 0; index < tiles; ++index) {
      const Index rows = index < taller_tiles ? height + 1 : height;
      tile.left = product.left_is_transposed ? product.left.from(depth.begin, row)
                                             : product.left.from(row, depth.begin);
      tile.initial = initial.data != nullptr ? initial.from(row, column) : Input{};
      tile.result = result.from(row, 0);
      row += rows;
      if (index + 1 < tiles) {
        tile.next_result = result.row(row);
      } else if (group + 1 < product.groups) {
        tile.next_result = result.row((group + 1) * product.group_rows);
      } else {
        tile.next_result = result.data + width;
      }
      tile.upcoming = product.upcoming ? product.upcoming->take(prefetches) : Prefetch{};
      if (tile.upcoming.data == nullptr) tile.upcoming = {tile.panel, 0};
      const TileKernels::Multiply kernel =
          kernels.multiply(rows, vectors, product.left_is_transposed);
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

void Upcoming::add(Input matrix, Index rows, Index columns) {
  if (matrix.stride == columns) {
    if (end_ < kMostRuns) runs_[end_++] = {{matrix.data, kLine}, rows * columns / kLine};
    return;
  }
  for (Index column = 0; column < columns && end_ < kMostRuns; column += kLine) {
    runs_[end_++] = {{matrix.data + column, matrix.stride}, rows};
  }
}

Prefetch Upcoming::take(Index count) {
  while (first_ < end_ && runs_[first_].count < count) ++first_;
  if (first_ == end_) return {};
  Run& run = runs_[first_];
  const Prefetch taken = run.next;
  run.next.data += count * run.next.step;
  run.count -= count;
  return taken;
}

void multiply(const Product& product) {
  const TileKernels& kernels = tile_kernels();
  for (Index block = 0; block * Packed::kBlockDepth < product.used_depth; ++block) {
    for (Index column = 0; column < product.used_columns; column += kernels.panel_width) {
      multiply_panel(product, kernels, block, column);
    }
  }
}

}  // namespace systole::detail::kernels
