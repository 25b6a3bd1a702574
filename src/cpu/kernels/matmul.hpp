// Matrix products of any size, which stand in for the graph's own.
#pragma once

#include "cpu/kernels/pack.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (left, right) -> (result [batch, rows, columns]), with the settings (whether left is transposed,
/// the right's `Form`)
constexpr const char* kMatmul = "systole_matmul";
/// (matrix) -> (its `Packed` floats), with the setting (whether it is transposed)
constexpr const char* kPack = "systole_pack";
/// (matrix) -> (the sum of its rows)
constexpr const char* kColumnSums = "systole_column_sums";

/// With no more rows than this, a product reads its right operand as it lies.
constexpr Index kThinRows = 8;

/// [depth, columns], [columns, depth], or `Packed`.
enum class Form : std::uint8_t { plain, transposed, packed };

struct Matmul {
  Index batch, rows, depth, columns;
  const float* left;  // [batch, rows, depth], or [batch, depth, rows]
  bool left_is_transposed = false;
  const float* right = nullptr;
  Form form = Form::plain;
};

void matmul(const Matmul& call, float* result, Threads& threads);

void pack_whole(Input matrix, bool is_transposed, const Packed& packed, Threads& threads);

/// `matrix` is dense.
void column_sums(Input matrix, Index rows, float* sums, Threads& threads);

}  // namespace systole::detail::kernels
