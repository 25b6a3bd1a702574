// What config.json says of a model, and the tensors that it then has.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "systole/models/transformer.hpp"

namespace systole::models {

struct Architecture {
  bool is_gpt2;
  std::int64_t tokens, width, inner, layers, heads, shared_heads, depth, positions;
  double epsilon;
  bool is_tied;

  // The rest is for Llama's family.
  /// Of the queries, keys and values; of attention's output; and of the other layers.
  bool has_input_bias = false, has_output_bias = false, has_mlp_bias = false;
  bool norms_heads = false;
  nn::Rotary rotary = {};
};

/// Throws, and names it, for a setting that is not implemented. `subject` is for messages.
Architecture read_architecture(const nlohmann::json& config, const std::string& subject);

/// Gets a tensor's name and shape as `transformers` has them. GPT-2's lack "transformer.".
using TensorSource = std::function<Array(const std::string&, const Shape&)>;

/// `finish` sees each block as soon as it is made.
Transformer assemble(const Architecture& architecture, const TensorSource& tensor,
                     const std::function<void(const Transformer::Block&)>& finish = nullptr);

}  // namespace systole::models
