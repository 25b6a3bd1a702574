#pragma once

#include "lm/dropout.hpp"
#include "lm/settings.hpp"

namespace lm {

/// GPT-2's architecture. One that starts from nothing has no biases, like nanoGPT's.
struct Transformer {
  struct Block {
    sy::nn::LayerNorm attention_norm;
    sy::nn::MultiHeadAttention attention;
    sy::nn::LayerNorm mlp_norm;
    sy::nn::Linear up, down;
    SYSTOLE_FIELDS(attention_norm, attention, mlp_norm, up, down)
  };

  /// `embedding` is also the read-out.
  sy::nn::Embedding embedding, positions;
  std::vector<Block> blocks;
  sy::nn::LayerNorm norm;
  /// Of the input, and of what each half of a block adds to it.
  double dropout = 0;
  bool approximate_gelu = false;
  SYSTOLE_FIELDS(embedding, positions, blocks, norm, dropout, approximate_gelu)

  /// Nothing carries over from one step of training to the next.
  using State = std::monostate;
  using Cache = std::vector<sy::nn::MultiHeadAttention::Cache>;

  static Transformer init(const sy::Array& key, std::int64_t tokens, const Settings& settings);

  static State zero_state(std::int64_t /*batch*/) { return {}; }
  /// The most tokens that it can read.
  std::int64_t reach() const { return positions.weight.shape(0); }

  /// tokens [batch, steps] -> logits [batch, steps, tokens]. A key for each row turns dropout on.
  sy::Array operator()(const sy::Array& tokens, const std::optional<sy::Array>& keys = {}) const;

  Cache empty_cache(std::int64_t batch, std::int64_t capacity) const;

  /// Reads more tokens [batch, steps], and gives the logits [batch, tokens] after the last.
  std::pair<Cache, sy::Array> read(Cache cache, const sy::Array& tokens) const;
};

}  // namespace lm
