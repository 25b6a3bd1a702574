// Matrices of numbers that may be narrower than f32, and their conversion a block at a time.
#pragma once

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/pack.hpp"

namespace systole::detail::kernels {

/// `rounded` is an f32 that stands for the nearest bf16.
enum class Coding : std::uint8_t { f32, rounded, bf16, f16, i8 };

constexpr Index bytes_of(Coding coding) {
  return coding == Coding::i8 ? 1 : coding == Coding::bf16 || coding == Coding::f16 ? 2 : 4;
}

/// Factors for the elements of a matrix. Either `group` rows share one for each column, or `group`
/// consecutive elements share one.
struct Scales {
  const void* data = nullptr;
  Coding coding = Coding::f32;
  Index group = 0;
  bool is_by_column = true;
};

/// A dense row-major matrix.
struct Coded {
  const void* data;
  Coding coding;
  Index stride;
  Scales scales = {};

  const char* at(Index row, Index column) const {
    return static_cast<const char*>(data) + (row * stride + column) * bytes_of(coding);
  }
  bool is_scaled() const { return scales.data != nullptr; }
  /// Whether every element is a bf16.
  bool fits_bf16() const { return coding != Coding::f32 && coding != Coding::f16 && !is_scaled(); }
};

/// How elements become the 32-bit words that tiles read. A pair is two bf16s that are neighbours
/// along the depth, and the last pair of an odd depth ends in zero.
enum class Words : std::uint8_t { floats, pairs_of_rows, pairs_of_columns };

/// Converts a block. Pairs need a matrix that `fits_bf16`, on a machine that `multiplies_pairs`.
void read_words(const Coded& matrix, Range rows, Range columns, Words words, Output result);

/// The same, transposed.
void read_transposed(const Coded& matrix, Range rows, Range columns, Words words, Output result);

/// Rounds a block to the nearest.
void write_bf16(Input source, Index rows, Index columns, Matrix<Bf16Bits> result);

/// Fills one of `parts` pieces of `packed` from a block of a right operand, which if transposed is
/// [columns, depth]. `packed.depth` counts words.
void pack_coded(const Coded& matrix, bool is_transposed, Range depth, Range columns, bool in_pairs,
                const Packed& packed, Index part = 0, Index parts = 1);

}  // namespace systole::detail::kernels
