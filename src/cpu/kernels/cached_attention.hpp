// Adds keys and values to a cache in place, and attends to what it then holds. The work depends on
// the rows' lengths, and not on the cache's capacity.
#pragma once

#include "cpu/kernels/coded.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// As `ir::Layer::cached_attention`.
constexpr const char* kCachedAttention = "systole_cached_attention";

/// The shared heads divide the heads, and the depth is at least `kLine`.
struct CachedAttention {
  Index batch, steps, heads, shared_heads, depth, page_count, page_size, row_pages;
  float scale;
  const float* queries;                  // [batch, steps, heads, depth]
  const float *new_keys, *new_values;    // [batch, steps, shared_heads, depth]
  Coding coding;                         // f32 or bf16
  void *keys, *values;                   // [page_count, shared_heads, page_size, depth]
  const std::int32_t *lengths, *counts;  // [batch]
  const std::int32_t* pages;             // [batch, row_pages]
};

/// `out` is like the queries, and zero from a row's count on. A row whose length, count or pages
/// are out of range counts as empty.
void cached_attention(const CachedAttention& call, float* out, Threads& threads);

}  // namespace systole::detail::kernels
