// Matrix products that pack nothing: batches of small ones, shallow ones, and those of integers.
#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"
#include "systole/dtype.hpp"

namespace systole::detail::kernels {

/// (left, right) -> (result [batch, rows, columns]), with the settings (whether left is transposed,
/// whether right is)
constexpr const char* kSmallMatmul = "systole_small_matmul";

constexpr bool has_small_matmul(DType dtype) {
  return dtype == f32 || dtype == f64 || dtype == i32 || dtype == u32 || dtype == i64 ||
         dtype == u64;
}

struct SmallMatmul {
  DType dtype;
  Index batch, rows, depth, columns;
  const void* left;  // [batch, rows, depth], or [batch, depth, rows]
  bool left_is_transposed;
  const void* right;  // [batch, depth, columns], or [batch, columns, depth]
  /// Then the left is not, and each element is an inner product of its own.
  bool right_is_transposed;
};

void small_matmul(const SmallMatmul& call, void* result, Threads& threads);

}  // namespace systole::detail::kernels
