// A product that finishes each panel of its result before it begins the next. So the f32 sums stay
// in the cache, and the result is written once, also as bf16.
#pragma once

#include "cpu/kernels/coded_matmul.hpp"

namespace systole::detail::kernels {

/// f32 or bf16, dense and row-major.
struct CodedResult {
  void* data;
  Coding coding;
};

/// A further term of a product: transpose(left) * right.
struct LowRankTerm {
  Index rank = 0;
  Input left;   // [rank, rows]
  Input right;  // [rank, columns]
};

/// Whether a product of these sizes is done by panels. Any other goes through a whole f32 result.
bool suits_panels(Index batch, Index rows, Index depth, bool left_is_transposed);

/// With a term, the batch is 1.
void panel_matmul(const CodedMatmul& call, const LowRankTerm& term, CodedResult result,
                  Threads& threads);

}  // namespace systole::detail::kernels
