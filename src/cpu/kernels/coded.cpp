#include "cpu/kernels/coded.hpp"

#include <cstring>

#include "cpu/kernels/targets.hpp"
#include "cpu/kernels/transpose.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/coded.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/coded-inl.hpp"
#include "cpu/kernels/elements-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

template <typename T>
void widen_rows(Matrix<const T> source, Index rows, Index columns, Output result) {
  for (Index row = 0; row < rows; ++row) {
    const T* from = source.row(row);
    float* to = result.row(row);
    for_each_vector(columns, [&](auto tag, Index i)
                                 HWY_ATTR { hn::StoreU(load_floats(tag, from + i), tag, to + i); });
  }
}

void read_scales(const Scales& scales, Index first, Index count, float* result) {
  with_elements({scales.data, scales.coding, 0},
                [&](auto all) HWY_ATTR { widen_rows(all.from(0, first), 1, count, {result, 0}); });
}

template <typename T>
void widen_by_columns(Matrix<const T> source, const Scales& scales, Range rows, Range columns,
                      Output result) {
  constexpr Index kWidth = 512;
  HWY_ALIGN float factors[kWidth];
  for (Index column = columns.begin; column < columns.end; column += kWidth) {
    const Index width = std::min(kWidth, columns.end - column);
    for (Index row = rows.begin; row < rows.end;) {
      const Index group = row / scales.group;
      read_scales(scales, group * source.stride + column, width, factors);
      for (const Index end = std::min(rows.end, (group + 1) * scales.group); row < end; ++row) {
        const T* from = source.row(row) + column;
        float* to = result.row(row - rows.begin) + (column - columns.begin);
        for_each_vector(width, [&](auto tag, Index i) HWY_ATTR {
          hn::StoreU(hn::Mul(load_floats(tag, from + i), hn::Load(tag, factors + i)), tag, to + i);
        });
      }
    }
  }
}

template <typename T>
void widen_by_runs(Matrix<const T> source, const Scales& scales, Range rows, Range columns,
                   Output result) {
  for (Index row = rows.begin; row < rows.end; ++row) {
    const Index first = row * source.stride + columns.begin, last = first + columns.size();
    for (Index at = first, group = first / scales.group; at < last; ++group) {
      const Index end = std::min(last, (group + 1) * scales.group);
      float factor = 0;
      read_scales(scales, group, 1, &factor);
      const T* from = source.data + at;
      float* to = result.row(row - rows.begin) + (at - first);
      for_each_vector(end - at, [&](auto tag, Index i) HWY_ATTR {
        hn::StoreU(hn::Mul(load_floats(tag, from + i), hn::Set(tag, factor)), tag, to + i);
      });
      at = end;
    }
  }
}

/// Of floats whose lower halves are zero.
template <typename Tag>
HWY_INLINE void store_pairs(Tag tag, hn::Vec<Tag> first, hn::Vec<Tag> second, float* to) {
  const auto low = hn::ShiftRight<16>(hn::BitCast(hn::RebindToUnsigned<Tag>(), first));
  hn::StoreU(hn::Or(hn::BitCast(tag, low), second), tag, to);
}

template <typename Tag, typename T>
HWY_INLINE void pair_vectors(Tag tag, const T* first, const T* second, float* to) {
  store_pairs(tag, load_floats(tag, first), load_floats(tag, second), to);
}

/// For two vectors of consecutive elements.
template <typename T>
HWY_INLINE void pair_neighbours(const T* from, float* to) {
  const Wide tag;
  if constexpr (std::is_same_v<T, hwy::bfloat16_t>) {
    std::memcpy(to, from, kWide * sizeof(float));
  } else {
    const auto low = load_floats(tag, from), high = load_floats(tag, from + kWide);
#if HWY_TARGET == HWY_SCALAR
    store_pairs(tag, low, high, to);
#else
    store_pairs(tag, hn::ConcatEven(tag, high, low), hn::ConcatOdd(tag, high, low), to);
#endif
  }
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
/// Both vectors as bf16, one after the other. What multiplies pairs has this instruction too.
HWY_INLINE __m512i round_vectors(const RoundedFloat* first, const RoundedFloat* second) {
  __m512i rounded;
  asm("vcvtne2ps2bf16 %2, %1, %0"
      : "=v"(rounded)
      : "v"(_mm512_loadu_ps(second)), "v"(_mm512_loadu_ps(first)));
  return rounded;
}

HWY_INLINE void pair_vectors(Wide /*tag*/, const RoundedFloat* first, const RoundedFloat* second,
                             float* to) {
  const hn::RebindToUnsigned<Wide> words;
  // Word i takes elements i and 16 + i.
  const auto order =
      hn::Add(hn::Mul(hn::Iota(words, 0), hn::Set(words, 0x10001)), hn::Set(words, kWide << 16));
  _mm512_storeu_si512(to, _mm512_permutexvar_epi16(order.raw, round_vectors(first, second)));
}

HWY_INLINE void pair_neighbours(const RoundedFloat* from, float* to) {
  _mm512_storeu_si512(to, round_vectors(from, from + kWide));
}
#endif

template <typename T>
void pair_rows(Matrix<const T> source, Index rows, Index columns, Output result) {
  for (Index row = 0; row < rows; row += 2) {
    const T* from = source.row(row);
    float* to = result.row(row / 2);
    if (row + 1 < rows) {
      for_each_vector(columns, [&](auto tag, Index i) HWY_ATTR {
        pair_vectors(tag, from + i, from + source.stride + i, to + i);
      });
    } else {
      for_each_vector(columns, [&](auto tag, Index i) HWY_ATTR {
        store_pairs(tag, load_floats(tag, from + i), hn::Zero(tag), to + i);
      });
    }
  }
}

template <typename T>
void pair_columns(Matrix<const T> source, Index rows, Index columns, Output result) {
  for (Index row = 0; row < rows; ++row) {
    const T* from = source.row(row);
    float* to = result.row(row);
    Index i = 0;
    for (; i + 2 * kWide <= columns; i += 2 * kWide) pair_neighbours(from + i, to + i / 2);
    for (const Single tag; i < columns; i += 2) {
      store_pairs(tag, load_floats(tag, from + i),
                  i + 1 < columns ? load_floats(tag, from + i + 1) : hn::Zero(tag), to + i / 2);
    }
  }
}

void round_block(Input source, Index rows, Index columns, Matrix<Bf16Bits> result) {
  const Index paired = multiplies_pairs() ? columns / (2 * kWide) * (2 * kWide) : 0;
  for (Index row = 0; row < rows; ++row) {
    const float* from = source.row(row);
    Bf16Bits* to = result.row(row);
    for (Index i = 0; i < paired; i += 2 * kWide)
      pair_neighbours(reinterpret_cast<const RoundedFloat*>(from + i),
                      reinterpret_cast<float*>(to + i));
    for_each_vector(columns - paired, [&](auto tag, Index i) HWY_ATTR {
      store_rounded(hn::LoadU(tag, from + paired + i), tag, to + paired + i);
    });
  }
}

void convert_block(const Coded& matrix, Range rows, Range columns, Words words, Output result) {
  with_elements(matrix, [&](auto all) HWY_ATTR {
    const auto own = all.from(rows.begin, columns.begin);
    if (words == Words::pairs_of_rows) return pair_rows(own, rows.size(), columns.size(), result);
    if (words != Words::floats) return pair_columns(own, rows.size(), columns.size(), result);
    if (!matrix.is_scaled()) return widen_rows(own, rows.size(), columns.size(), result);
    matrix.scales.is_by_column ? widen_by_columns(all, matrix.scales, rows, columns, result)
                               : widen_by_runs(all, matrix.scales, rows, columns, result);
  });
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {

HWY_EXPORT(convert_block);
void read_words(const Coded& matrix, Range rows, Range columns, Words words, Output result) {
  HWY_DYNAMIC_DISPATCH(convert_block)(matrix, rows, columns, words, result);
}

HWY_EXPORT(round_block);
void write_bf16(Input source, Index rows, Index columns, Matrix<Bf16Bits> result) {
  HWY_DYNAMIC_DISPATCH(round_block)(source, rows, columns, result);
}

void read_transposed(const Coded& matrix, Range rows, Range columns, Words words, Output result) {
  constexpr Index kWidth = 256;
  alignas(64) float band[kLine * kWidth];
  const Index tall = words == Words::pairs_of_rows ? 2 : 1;
  const Index wide = words == Words::pairs_of_columns ? 2 : 1;
  for (Index i = 0; i * tall < rows.size(); i += kLine) {
    const Range own_rows = {rows.begin + i * tall,
                            std::min(rows.end, rows.begin + (i + kLine) * tall)};
    for (Index j = 0; j * wide < columns.size(); j += kWidth) {
      const Range own_columns = {columns.begin + j * wide,
                                 std::min(columns.end, columns.begin + (j + kWidth) * wide)};
      read_words(matrix, own_rows, own_columns, words, {band, kWidth});
      transpose(Input{band, kWidth}, divide_up(own_rows.size(), tall),
                divide_up(own_columns.size(), wide), result.from(j, i));
    }
  }
}

void pack_coded(const Coded& matrix, bool is_transposed, Range depth, Range columns, bool in_pairs,
                const Packed& packed, Index part, Index parts) {
  const Index panel_width = tile_kernels().panel_width, per_word = in_pairs ? 2 : 1;
  const Words words = !in_pairs       ? Words::floats
                      : is_transposed ? Words::pairs_of_columns
                                      : Words::pairs_of_rows;
  for_each_panel(packed, part, parts, [&](Range block, Index column, Index width) {
    const Range deep = {depth.begin + block.begin * per_word,
                        std::min(depth.end, depth.begin + block.end * per_word)};
    const Range wide = {columns.begin + column, columns.begin + column + width};
    const Output panel = {packed.panel(block, column), panel_width};
    if (width % kLine != 0) std::fill_n(panel.data, block.size() * panel_width, 0.0F);
    is_transposed ? read_transposed(matrix, wide, deep, words, panel)
                  : read_words(matrix, deep, wide, words, panel);
  });
}

}  // namespace systole::detail::kernels
#endif
