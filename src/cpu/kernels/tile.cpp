#include "cpu/kernels/tile.hpp"

#include <atomic>
#include <utility>

#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/tile.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;

constexpr Index kLanes = hn::MaxLanes(Tag());
// The sums, a row of the panel and one broadcast must fit in 32 or in 16 registers.
constexpr Index kPanelVectors = HWY_ARCH_ARM_A64 || kLanes == 16 ? 4 : 2;
constexpr Index kPanelWidth = kPanelVectors * kLanes;
static_assert(kWidestPanel % kPanelWidth == 0);

HWY_INLINE void prefetch(const float* address) { __builtin_prefetch(address, 0, 2); }

HWY_INLINE void prefetch_row(const float* row) {
#pragma GCC unroll 4
  for (Index column = 0; column < kPanelWidth; column += kLine) prefetch(row + column);
}

// Every loop over rows or vectors is unrolled in full, or the sums would live in memory.
template <Index Rows, Index Vectors>
HWY_INLINE void add_outer_product(const float* const (&left)[Rows], Index step, Index k,
                                  const float* panel, Vector (&sums)[Rows][Vectors]) {
  Vector right[Vectors];
#pragma GCC unroll 4
  for (Index v = 0; v < Vectors; ++v) {
    right[v] = hn::Load(Tag(), panel + k * kPanelWidth + v * kLanes);
  }
#pragma GCC unroll 6
  for (Index r = 0; r < Rows; ++r) {
    const Vector factor = hn::Set(Tag(), left[r][k * step]);
#pragma GCC unroll 4
    for (Index v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(factor, right[v], sums[r][v]);
  }
  // Keeps Clang from starting the next product's loads early, for which it would spill sums.
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

template <Index Rows, Index Vectors, bool Transposed>
void multiply_tile(const Tile& tile) {
  Vector sums[Rows][Vectors];
#pragma GCC unroll 6
  for (Index r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (Index v = 0; v < Vectors; ++v) sums[r][v] = hn::Zero(Tag());
  }
  const Input next_result = {tile.next_result, tile.result.stride};
  for (Index r = 0; r < tile.next_rows; ++r) prefetch_row(next_result.row(r));

  const float* left[Rows];
#pragma GCC unroll 6
  for (Index r = 0; r < Rows; ++r) left[r] = Transposed ? tile.left.data + r : tile.left.row(r);
  const Index step = Transposed ? tile.left.stride : 1;
  const float* panel = tile.panel;
  Prefetch next_panel = tile.next_panel;
  Prefetch upcoming = tile.upcoming;
  const Index grouped_depth = tile.depth / kDepthPerPrefetch * kDepthPerPrefetch;
  for (Index group = 0; group < grouped_depth; group += kDepthPerPrefetch) {
    prefetch(upcoming.data);
    prefetch_row(next_panel.data);
#pragma GCC unroll 4
    for (Index k = 0; k < kDepthPerPrefetch; ++k)
      add_outer_product(left, step, group + k, panel, sums);
    next_panel.data += next_panel.step;
    upcoming.data += upcoming.step;
  }
  for (Index k = grouped_depth; k < tile.depth; ++k) add_outer_product(left, step, k, panel, sums);

  // Added last, so that a deep product is a sum of blocks and keeps its digits.
  if (const Input initial = tile.initial; initial.data != nullptr) {
#pragma GCC unroll 6
    for (Index r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
      for (Index v = 0; v < Vectors; ++v)
        sums[r][v] = hn::Add(sums[r][v], hn::LoadU(Tag(), initial.row(r) + v * kLanes));
    }
  }
  const Output result = tile.result;
#pragma GCC unroll 6
  for (Index r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (Index v = 0; v < Vectors; ++v) hn::StoreU(sums[r][v], Tag(), result.row(r) + v * kLanes);
  }
}

template <bool Transposed, Index... Shape>
TileKernels::Multiply choose_among(std::integer_sequence<Index, Shape...> /*shapes*/, Index shape) {
  static constexpr TileKernels::Multiply kKernels[] = {
      multiply_tile<Shape / kPanelVectors + 1, Shape % kPanelVectors + 1, Transposed>...};
  return kKernels[shape];
}

TileKernels::Multiply choose(Index rows, Index vectors, bool left_is_transposed) {
  constexpr std::make_integer_sequence<Index, kTileRows * kPanelVectors> kShapes;
  const Index shape = (rows - 1) * kPanelVectors + vectors - 1;
  return left_is_transposed ? choose_among<true>(kShapes, shape)
                            : choose_among<false>(kShapes, shape);
}

void pack_panel(Input source, Index depth, Index width, float* panel) {
  for (Index k = 0; k < depth; ++k, panel += kPanelWidth) {
    if (width == kPanelWidth) {
#pragma GCC unroll 4
      for (Index column = 0; column < kPanelWidth; column += kLanes) {
        hn::Store(hn::LoadU(Tag(), source.row(k) + column), Tag(), panel + column);
      }
      continue;
    }
    Index column = 0;
    for (; column + kLanes <= width; column += kLanes)
      hn::Store(hn::LoadU(Tag(), source.row(k) + column), Tag(), panel + column);
    if (column == width) continue;
    hn::Store(hn::Zero(Tag()), Tag(), panel + column);
    for (; column < width; ++column) panel[column] = source.row(k)[column];
  }
}

const TileKernels* kernels_of_target() {
  static constexpr TileKernels kKernels = {kLanes, kPanelWidth, choose, pack_panel};
  return &kKernels;
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

HWY_EXPORT(kernels_of_target);
const TileKernels& tile_kernels() { return *HWY_DYNAMIC_DISPATCH(kernels_of_target)(); }

}  // namespace systole::detail::kernels
#endif
