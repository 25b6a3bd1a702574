// Rows of a table, and their gradient. An index out of range reads NaN, and has no gradient.
#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (table, indices) -> (rows)
constexpr const char* kEmbedding = "systole_embedding";
/// (table, indices, rows, d_rows) -> (d_table, an empty array)
constexpr const char* kEmbeddingGradient = "systole_embedding_gradient";

/// The table is [entries, features], and the rows are [count, features].
struct Embedding {
  Index entries, features, count;
  const std::int32_t* indices;
};

/// The rows for some of the indices, one after another.
void look_up(const Embedding& call, const float* table, Range positions, float* rows);

void embedding(const Embedding& call, const float* table, float* rows, Threads& threads);
void embedding_gradient(const Embedding& call, const float* d_rows, float* d_table,
                        Threads& threads);

}  // namespace systole::detail::kernels
