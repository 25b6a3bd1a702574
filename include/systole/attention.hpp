// Attention. Queries, keys and values are [batch..., length, heads, depth].
#pragma once

#include "systole/nn.hpp"

namespace systole::nn {

struct AttentionOptions {
  /// Whether a query sees only the keys up to its own place. The last query's is the last key's.
  bool causal = false;
  /// It broadcasts to [batch..., heads, queries, keys]. Booleans say what each query may see, and
  /// floats are added to the scores.
  std::optional<Array> mask = std::nullopt;
  /// Of the scores. By default, 1 / sqrt(depth).
  std::optional<double> scale = std::nullopt;
};

/// For each query, the mean of the values, weighted by the softmax of its products with the keys.
/// The softmax is in at least f32. Keys and values may have fewer heads than the queries, and each
/// then serves several neighbouring ones. A query that sees no key gives zeros.
Array attention(const Array& queries, const Array& keys, const Array& values,
                const AttentionOptions& options = {});

/// Rotary positions: pair i of a head's features is turned by position / base^(2i / depth).
struct Rotary {
  double base = 10000;
  /// Whether a pair is two neighbours, as in GPT-J, or has one from each half, as in Llama.
  bool interleaved = false;
  SYSTOLE_FIELDS(base, interleaved)

  /// `positions` broadcasts to [batch..., length].
  Array operator()(const Array& x, const Array& positions) const;
};

/// Takes and gives [batch..., length, features]. The columns of the first three weights are a block
/// for each head, so cutting them, and the rows of the last, divides the heads among devices.
struct MultiHeadAttention {
  Linear query, key, value, output;
  std::int64_t heads = 1;
  bool causal = false;
  std::optional<Rotary> rotary = std::nullopt;
  SYSTOLE_FIELDS(query, key, value, output, heads, causal, rotary)

  /// The keys and values of the places so far.
  struct Cache {
    Array keys, values;  // [batch, heads, capacity, depth]
    Array length;        // i32[]
    SYSTOLE_FIELDS(keys, values, length)
  };

  /// Each projection starts as a `Linear` does.
  static MultiHeadAttention init(const Array& key, std::int64_t features, std::int64_t heads,
                                 DType dtype = f32);

  /// A sequence attends to itself, or to `memory`. The mask is as for `attention`.
  Array operator()(const Array& x, const std::optional<Array>& mask = std::nullopt) const;
  Array cross(const Array& x, const Array& memory,
              const std::optional<Array>& mask = std::nullopt) const;

  Cache empty_cache(std::int64_t batch, std::int64_t capacity) const;

  /// For the next places of a sequence, [batch, length, features], which see all those in the
  /// cache. The mask has a key for each place of the capacity. Past that, the results are NaN.
  std::pair<Cache, Array> operator()(const Cache& cache, const Array& x,
                                     const std::optional<Array>& mask = std::nullopt) const;
};

}  // namespace systole::nn
