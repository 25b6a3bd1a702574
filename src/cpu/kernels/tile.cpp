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
template <typename Float>
using Tag = hn::ScalableTag<Float>;
template <typename Float>
using Vector = hn::Vec<Tag<Float>>;

template <typename Float>
constexpr Index kLanes = hn::MaxLanes(Tag<Float>());
// The sums, a row of the panel and one broadcast must fit in 32 or in 16 registers.
constexpr Index kPanelVectors = HWY_ARCH_ARM_A64 || kLanes<float> == 16 ? 4 : 2;
template <typename Float>
constexpr Index kPanelWidth = kPanelVectors * kLanes<Float>;

HWY_INLINE void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

template <typename Float>
HWY_INLINE void prefetch_row(const Float* row) {
#pragma GCC unroll 4
  for (Index column = 0; column < kPanelWidth<Float>; column += kLineOf<Float>)
    prefetch(row + column);
}

enum class Left : std::uint8_t { plain, transposed, pairs };

template <Left kLeft, typename V>
HWY_INLINE V add_products(V left, V right, V sums) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  // Highway has no target with this instruction.
  if constexpr (kLeft == Left::pairs) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums.raw) : "v"(left.raw), "v"(right.raw));
    return sums;
  }
#endif
  return hn::MulAdd(left, right, sums);
}

// Every loop over rows or vectors is unrolled in full, or the sums would live in memory.
template <typename Float, Left kLeft, Index Rows, Index Vectors>
HWY_INLINE void add_outer_product(const Float* const (&left)[Rows], Index step, Index k,
                                  const Float* panel, Vector<Float> (&sums)[Rows][Vectors]) {
  Vector<Float> right[Vectors];
#pragma GCC unroll 4
  for (Index v = 0; v < Vectors; ++v) {
    right[v] = hn::Load(Tag<Float>(), panel + k * kPanelWidth<Float> + v * kLanes<Float>);
  }
#pragma GCC unroll 6
  for (Index r = 0; r < Rows; ++r) {
    const Vector<Float> factor = hn::Set(Tag<Float>(), left[r][k * step]);
#pragma GCC unroll 4
    for (Index v = 0; v < Vectors; ++v)
      sums[r][v] = add_products<kLeft>(factor, right[v], sums[r][v]);
  }
  // Keeps Clang from starting the next product's loads early, for which it would spill sums.
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

template <typename Float, Index Rows, Index Vectors, Left kLeft>
void multiply_tile(const Tile<Float>& tile) {
  constexpr bool kTransposed = kLeft == Left::transposed;
  Vector<Float> sums[Rows][Vectors];
#pragma GCC unroll 6
  for (Index r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (Index v = 0; v < Vectors; ++v) sums[r][v] = hn::Zero(Tag<Float>());
  }
  const InputOf<Float> next_result = {tile.next_result, tile.result.stride};
  for (Index r = 0; r < tile.next_rows; ++r) prefetch_row(next_result.row(r));

  const Float* left[Rows];
#pragma GCC unroll 6
  for (Index r = 0; r < Rows; ++r) left[r] = kTransposed ? tile.left.data + r : tile.left.row(r);
  const Index step = kTransposed ? tile.left.stride : 1;
  const Float* panel = tile.panel;
  Prefetch<Float> next_panel = tile.next_panel;
  Prefetch<Float> upcoming = tile.upcoming;
  const Index grouped_depth = tile.depth / kDepthPerPrefetch * kDepthPerPrefetch;
  for (Index group = 0; group < grouped_depth; group += kDepthPerPrefetch) {
    prefetch(upcoming.data);
    prefetch_row(next_panel.data);
#pragma GCC unroll 4
    for (Index k = 0; k < kDepthPerPrefetch; ++k)
      add_outer_product<Float, kLeft>(left, step, group + k, panel, sums);
    next_panel.data += next_panel.step;
    upcoming.data += upcoming.step;
  }
  for (Index k = grouped_depth; k < tile.depth; ++k)
    add_outer_product<Float, kLeft>(left, step, k, panel, sums);

  // Added last, so that a deep product is a sum of blocks and keeps its digits.
  if (const InputOf<Float> initial = tile.initial; initial.data != nullptr) {
#pragma GCC unroll 6
    for (Index r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
      for (Index v = 0; v < Vectors; ++v)
        sums[r][v] =
            hn::Add(sums[r][v], hn::LoadU(Tag<Float>(), initial.row(r) + v * kLanes<Float>));
    }
  }
  const Matrix<Float> result = tile.result;
#pragma GCC unroll 6
  for (Index r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (Index v = 0; v < Vectors; ++v)
      hn::StoreU(sums[r][v], Tag<Float>(), result.row(r) + v * kLanes<Float>);
  }
}

template <typename Float, Left kLeft, Index... Shape>
typename TileKernels<Float>::Multiply choose_among(
    std::integer_sequence<Index, Shape...> /*shapes*/, Index shape) {
  static constexpr typename TileKernels<Float>::Multiply kTiles[] = {
      multiply_tile<Float, Shape / kPanelVectors + 1, Shape % kPanelVectors + 1, kLeft>...};
  return kTiles[shape];
}

template <typename Float, Left kLeft>
typename TileKernels<Float>::Multiply choose_shape(Index rows, Index vectors) {
  constexpr std::make_integer_sequence<Index, kTileRows * kPanelVectors> kShapes;
  return choose_among<Float, kLeft>(kShapes, (rows - 1) * kPanelVectors + vectors - 1);
}

template <typename Float>
typename TileKernels<Float>::Multiply choose(Index rows, Index vectors, bool left_is_transposed) {
  return left_is_transposed ? choose_shape<Float, Left::transposed>(rows, vectors)
                            : choose_shape<Float, Left::plain>(rows, vectors);
}

template <typename Float>
void pack_panel(InputOf<Float> source, Index depth, Index width, Float* panel) {
  for (Index k = 0; k < depth; ++k, panel += kPanelWidth<Float>) {
    if (width == kPanelWidth<Float>) {
#pragma GCC unroll 4
      for (Index column = 0; column < kPanelWidth<Float>; column += kLanes<Float>) {
        hn::Store(hn::LoadU(Tag<Float>(), source.row(k) + column), Tag<Float>(), panel + column);
      }
      continue;
    }
    Index column = 0;
    for (; column + kLanes<Float> <= width; column += kLanes<Float>)
      hn::Store(hn::LoadU(Tag<Float>(), source.row(k) + column), Tag<Float>(), panel + column);
    if (column == width) continue;
    hn::Store(hn::Zero(Tag<Float>()), Tag<Float>(), panel + column);
    for (; column < width; ++column) panel[column] = source.row(k)[column];
  }
}

template <typename Float>
constexpr TileKernels<Float> kKernels = {kLanes<Float>, kPanelWidth<Float>, choose<Float>,
                                         pack_panel<Float>};
static_assert(kWidestPanel % kPanelWidth<float> == 0);

const TileKernels<float>* float_tiles() {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  static constexpr TileKernels<float> kWithPairs = {kLanes<float>, kPanelWidth<float>,
                                                    choose<float>, pack_panel<float>,
                                                    choose_shape<float, Left::pairs>};
  // Intel's Sapphire Rapids has the instruction too, but runs it at half the rate of f32.
  if (__builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd")) return &kWithPairs;
#endif
  return &kKernels<float>;
}
const TileKernels<double>* double_tiles() { return &kKernels<double>; }

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

HWY_EXPORT(float_tiles);
template <>
const TileKernels<float>& tile_kernels() {
  return *HWY_DYNAMIC_DISPATCH(float_tiles)();
}

bool multiplies_pairs() { return tile_kernels<float>().multiply_pairs != nullptr; }

HWY_EXPORT(double_tiles);
template <>
const TileKernels<double>& tile_kernels() {
  return *HWY_DYNAMIC_DISPATCH(double_tiles)();
}

}  // namespace systole::detail::kernels
#endif
