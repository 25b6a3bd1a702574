// Attention on [batch..., heads, length, depth], whose shapes have been checked. Reading order:
// attention_scores.cpp for its meaning, attention_blocks.cpp for long sequences, then
// attention.cpp and attention_cache.cpp.
#pragma once

#include "ir/type.hpp"
#include "systole/attention.hpp"

namespace systole::detail {

/// `nn::attention`. With `last`, a query also sees no key beyond that place. It is as in `Sight`,
/// is not negative, and does not go with `options.causal`.
Array attend_by_head(const Array& queries, const Array& keys, const Array& values,
                     const nn::AttentionOptions& options, const std::optional<Array>& last = {});

/// New positions for a cache.
struct Extension {
  Array queries, keys, values;  // [batch, steps, heads, depth]
  /// As for `MultiHeadAttention::extend`. By default, all steps count.
  std::optional<Array> counts;
  bool causal;
  std::optional<Array> mask;
};

/// Returns the longer cache, and [batch, steps, heads, depth].
std::pair<nn::MultiHeadAttention::Cache, Array> attend_with_cache(
    const nn::MultiHeadAttention::Cache& cache, const Extension& more);

/// The operands, in one float dtype.
struct Heads {
  Array queries, keys, values;
  double scale;
};

/// Which keys a query sees.
struct Sight {
  /// As in `nn::AttentionOptions`.
  std::optional<Array> mask;
  /// The place of each query's last key: integers that broadcast to [batch..., 1, queries, 1].
  std::optional<Array> last;
  /// Whether a query may see none.
  bool may_be_blind;
  /// Whether `last` counts up by one, to the last key.
  bool is_causal;
};

/// It holds the scores of all queries and keys.
Array attend_at_once(const Heads& heads, const Sight& sight);

/// The room for a block's products of queries and keys, unless that leaves it too few queries to
/// fill the tiles of a matrix product.
struct BlockSize {
  std::int64_t bytes = std::int64_t{1} << 27, fewest_queries = 256;
};

/// The same, for a block of queries at a time. The backward pass computes its scores again.
Array attend_in_blocks(const Heads& heads, const Sight& sight, BlockSize size = {});

inline Shape with_last(const Shape& shape, std::size_t replaced, const Shape& last) {
  return ir::join(ir::take(shape, shape.size() - replaced), last);
}

}  // namespace systole::detail
