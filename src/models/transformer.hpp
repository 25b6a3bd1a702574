#pragma once

#include "models/dropout.hpp"

namespace systole::models {

/// GPT-2's architecture.
struct Transformer {
  struct Block {
    nn::LayerNorm attention_norm;
    nn::MultiHeadAttention attention;
    nn::LayerNorm mlp_norm;
    nn::Linear up, down;
    SYSTOLE_FIELDS(attention_norm, attention, mlp_norm, up, down)
  };

  /// `embedding` is also the read-out.
  nn::Embedding embedding, positions;
  std::vector<Block> blocks;
  nn::LayerNorm norm;
  /// Of the input, and of what each half of a block adds to it.
  double dropout = 0;
  bool approximate_gelu = false;
  SYSTOLE_FIELDS(embedding, positions, blocks, norm, dropout, approximate_gelu)

  /// Nothing carries over from one step of training to the next.
  using State = std::monostate;
  using Cache = std::vector<nn::MultiHeadAttention::Cache>;

  static State zero_state(std::int64_t /*batch*/) { return {}; }
  /// The most tokens that it can read.
  std::int64_t reach() const { return positions.weight.shape(0); }

  /// tokens [batch, steps] -> logits [batch, steps, tokens]. A key for each row turns dropout on.
  Array operator()(const Array& tokens, const std::optional<Array>& keys = {}) const;

  Cache empty_cache(std::int64_t batch, std::int64_t capacity) const;

  /// Reads more tokens [batch, steps], and gives the logits [batch, tokens] after the last.
  std::pair<Cache, Array> read(Cache cache, const Array& tokens) const;
};

}  // namespace systole::models
