#pragma once

#include <string_view>
#include <variant>

#include "systole/attention.hpp"

namespace systole::models {

/// A decoder of GPT-2's or Llama's family. The products have the dtype of their weights. The sum
/// that runs through the blocks, the norms and the logits are in at least f32.
struct Transformer {
  using Norm = std::variant<nn::LayerNorm, nn::RMSNorm>;
  enum class Activation : std::uint8_t { gelu, approximate_gelu, silu };

  struct Block {
    Norm attention_norm;
    nn::MultiHeadAttention attention;
    Norm mlp_norm;
    nn::Linear up, down;
    /// With it, `down` gets activation(gate) * up. Without, it gets activation(up).
    std::optional<nn::Linear> gate = std::nullopt;
    SYSTOLE_FIELDS(attention_norm, attention, mlp_norm, up, down, gate)
  };

  nn::Embedding embedding;
  /// Learned ones, as in GPT-2.
  std::optional<nn::Embedding> positions;
  std::vector<Block> blocks;
  Norm norm;
  /// Without it, the embedding also gives the logits.
  std::optional<nn::Linear> readout = std::nullopt;
  Activation activation = Activation::gelu;
  /// Of the input, and of what each half of a block adds to it.
  double dropout = 0;
  /// The most tokens that it was made to read. With learned positions, more are an error.
  std::int64_t context_length = 0;
  SYSTOLE_FIELDS(embedding, positions, blocks, norm, readout, activation, dropout, context_length)

  /// Random weights for the text of a config.json.
  static Transformer init(const Array& key, std::string_view config, DType dtype = f32);
  /// Zeros, which take no memory until they are used: the `like` for `io::load_safetensors`.
  static Transformer zeros(std::string_view config, DType dtype = f32);

  /// tokens [batch, steps] -> logits [batch, steps, vocabulary]. Keys [batch, 2], one for each row,
  /// turn dropout on.
  Array operator()(const Array& tokens, const std::optional<Array>& keys = {}) const;

  /// As `nn::MultiHeadAttention::Cache`, with keys and values for each block.
  struct Cache {
    std::vector<Array> keys, values;
    Array lengths;  // i32[batch]
    std::optional<Array> pages = std::nullopt;
    SYSTOLE_FIELDS(keys, values, lengths, pages)
  };

  Cache empty_cache(std::int64_t batch, std::int64_t capacity) const;

  /// Reads more tokens [batch, steps], or only the first `counts` [batch] of each row. Gives the
  /// logits [batch, vocabulary] after each row's last. If the cache overflows, the call that runs
  /// the program throws.
  std::pair<Cache, Array> read(Cache cache, const Array& tokens,
                               const std::optional<Array>& counts = {}) const;
};

/// The model with its weights in a float dtype; or for i8, quantized as by `nn::quantize`, with a
/// `readout` of its own. Adapters keep their dtype.
Transformer convert(Transformer model, DType dtype);

}  // namespace systole::models
