// Matrix products whose operands may be narrower than f32. They are converted a block at a time,
// and the sums are f32.
#pragma once

#include "cpu/kernels/coded.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (left, right, the scales of each that has any) -> (f32 or bf16 result). Each may have any shape,
/// because XLA would copy a bf16 array to reshape it. The settings are (batch, rows, depth,
/// columns), and for each operand (whether it is transposed, whether it is rounded to bf16, its
/// scales' group or 0, whether they are by column).
constexpr const char* kCodedMatmul = "systole_coded_matmul";

/// The members of a batch are consecutive rows of each matrix. Only i8 has scales.
struct CodedMatmul {
  Index batch, rows, depth, columns;
  Coded left;  // [batch * rows, depth], or [batch * depth, rows]
  bool left_is_transposed;
  Coded right;  // [batch * depth, columns], or [batch * columns, depth]
  bool right_is_transposed;
  /// Whether the product is added to what the result holds.
  bool adds = false;
};

/// `result` is [batch, rows, columns].
void coded_matmul(const CodedMatmul& call, float* result, Threads& threads);

}  // namespace systole::detail::kernels
