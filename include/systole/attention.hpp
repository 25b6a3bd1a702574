// Attention. Queries, keys and values are [batch..., length, heads, depth].
#pragma once

#include "systole/nn.hpp"

namespace systole::nn {

struct AttentionOptions {
  /// Whether a query attends only to keys up to its own position. The last query is aligned with
  /// the last key.
  bool causal = false;
  /// Broadcast to [batch..., heads, queries, keys]. A boolean mask is true where a query may attend
  /// to a key. A float mask is added to the scores.
  std::optional<Array> mask = std::nullopt;
  /// The factor by which the scores are multiplied. By default, 1 / sqrt(depth).
  std::optional<double> scale = std::nullopt;
};

/// Scaled dot-product attention, with the softmax computed in at least f32. Keys and values may
/// have fewer heads than the queries, and each of their heads then serves several consecutive query
/// heads. A query whose keys are all masked gives zeros.
Array attention(const Array& queries, const Array& keys, const Array& values,
                const AttentionOptions& options = {});

/// Rotary position embedding: pair i of a head's features is rotated by the angle position /
/// base^(2i / depth).
struct Rotary {
  double base = 10000;
  /// Whether a pair is two adjacent features, as in GPT-J. Otherwise it has one feature from each
  /// half, as in Llama.
  bool interleaved = false;

  /// Llama 3's way to reach beyond `original_length`. A pair that turns fewer than `low_turns`
  /// times in that length is slowed by `factor`, one that turns more than `high_turns` times is
  /// not, and those between are blended.
  struct Scaling {
    double factor = 8, low_turns = 1, high_turns = 4;
    std::int64_t original_length = 8192;
    SYSTOLE_FIELDS(factor, low_turns, high_turns, original_length)
  };
  std::optional<Scaling> scaling = std::nullopt;
  SYSTOLE_FIELDS(base, interleaved, scaling)

  /// `positions` broadcasts to [batch..., length].
  Array operator()(const Array& x, const Array& positions) const;
};

/// Maps [batch..., length, features] to the same shape. The columns of the query, key and value
/// weights are grouped by head. So sharding those columns, and the rows of the output weight,
/// divides the heads among devices.
struct MultiHeadAttention {
  Linear query, key, value, output;
  std::int64_t heads = 1;
  bool causal = false;
  std::optional<Rotary> rotary = std::nullopt;
  /// For each head, before it is rotated.
  std::optional<RMSNorm> query_norm = std::nullopt, key_norm = std::nullopt;
  SYSTOLE_FIELDS(query, key, value, output, heads, causal, rotary, query_norm, key_norm)

  /// The key-value cache, for the positions decoded so far.
  struct Cache {
    Array keys, values;  // [batch, heads, capacity, depth]
    /// i32[], or i32[batch] to give each row its own.
    Array length;
    /// With these, the keys and values are a pool, [pages, heads, page size, depth]. Each row lists
    /// its pages in order: i32[batch, pages of a row].
    std::optional<Array> pages = std::nullopt;
    SYSTOLE_FIELDS(keys, values, length, pages)
  };

  /// Each projection is initialised like a `Linear`.
  static MultiHeadAttention init(const Array& key, std::int64_t features, std::int64_t heads,
                                 DType dtype = f32);

  /// Self-attention, and cross-attention to `memory`. The mask is as for `attention`.
  Array operator()(const Array& x, const std::optional<Array>& mask = std::nullopt) const;
  Array cross(const Array& x, const Array& memory,
              const std::optional<Array>& mask = std::nullopt) const;

  Cache empty_cache(std::int64_t batch, std::int64_t capacity) const;

  /// Incremental decoding. `x` holds the next positions of a sequence, [batch, length, features],
  /// which also attend to all those in the cache. The mask's key axis has the size of the cache's
  /// capacity. If the cache overflows, the call that runs the program throws.
  std::pair<Cache, Array> operator()(const Cache& cache, const Array& x,
                                     const std::optional<Array>& mask = std::nullopt) const;

  /// The same, where only the first `counts` [batch] positions of each row are real. The others
  /// stay out of the cache, and their results mean nothing. So one program serves every length.
  std::pair<Cache, Array> extend(const Cache& cache, const Array& x, const Array& counts) const;
};

}  // namespace systole::nn
