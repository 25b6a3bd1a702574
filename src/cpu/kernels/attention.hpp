// Attention without a mask, or causal. It holds the scores of only a few queries at a time, and the
// gradient computes them again, so memory grows with the length and not with its square.
#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (queries, keys, values) -> (out), with the settings (whether it is causal, the bits of a double
/// scale)
constexpr const char* kAttention = "systole_attention";
/// (queries, keys, values, out, d_out) -> (d_queries, d_keys, d_values)
constexpr const char* kAttentionGradient = "systole_attention_gradient";

/// If it is causal, it has at least as many columns as rows. The shared heads divide the heads.
struct Attention {
  Index batch, rows, columns, heads, shared_heads, depth, value_depth;
  bool causal;
  float scale;
  const float* queries;  // [batch, rows, heads, depth]
  const float* keys;     // [batch, columns, shared_heads, depth]
  const float* values;   // [batch, columns, shared_heads, value_depth]
};

struct AttentionCotangents {
  float *queries, *keys, *values;
};

/// `out` is [batch, rows, heads, value_depth].
void attention(const Attention& call, float* out, Threads& threads);
void attention_gradient(const Attention& call, const float* d_out, const AttentionCotangents& d,
                        Threads& threads);

}  // namespace systole::detail::kernels
