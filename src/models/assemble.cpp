// From the tensors of `transformers` to a `Transformer`.
#include <fmt/format.h>

#include "models/architecture.hpp"
#include "systole/systole.hpp"

namespace systole::models {
namespace {

class Assembler {
 public:
  Assembler(const Architecture& architecture, const TensorSource& tensor)
      : own_(architecture), tensor_(tensor) {}

  Transformer without_blocks() const {
    const auto table = [&](const std::string& name, std::int64_t rows) {
      return nn::Embedding{tensor_(name + ".weight", {rows, own_.width})};
    };
    Transformer model{.embedding = table(own_.is_gpt2 ? "wte" : "model.embed_tokens", own_.tokens),
                      .norm = norm(own_.is_gpt2 ? "ln_f" : "model.norm"),
                      .activation = own_.is_gpt2 ? Transformer::Activation::approximate_gelu
                                                 : Transformer::Activation::silu,
                      .context_length = own_.positions};
    if (own_.is_gpt2) model.positions = table("wpe", own_.positions);
    if (!own_.is_tied) model.readout = linear("lm_head", own_.width, own_.tokens, false);
    return model;
  }

  Transformer::Block gpt2_block(const std::string& at) const {
    // Its matrices are [inputs, outputs] already.
    const auto plain = [&](const std::string& name, std::int64_t inputs, std::int64_t outputs) {
      return nn::Linear{tensor_(at + name + ".weight", {inputs, outputs}),
                        tensor_(at + name + ".bias", {outputs})};
    };
    const nn::Linear joined = plain("attn.c_attn", own_.width, 3 * own_.width);
    const auto part = [&](int i) {
      return nn::Linear{split(joined.weight, 3, 1)[i], split(joined.bias.value_or(Array()), 3)[i]};
    };
    // It has a name since GCC 12 destroys a nested list twice if a later initialiser throws.
    const nn::MultiHeadAttention attention{
        part(0),        part(1), part(2), plain("attn.c_proj", own_.width, own_.width), own_.heads,
        /*causal=*/true};
    return {norm(at + "ln_1"), attention, norm(at + "ln_2"),
            plain("mlp.c_fc", own_.width, own_.inner), plain("mlp.c_proj", own_.inner, own_.width)};
  }

  Transformer::Block llama_block(const std::string& at) const {
    const auto inward = [&](const std::string& name, std::int64_t heads) {
      return linear(at + "self_attn." + name, own_.width, heads * own_.depth, own_.has_input_bias);
    };
    nn::MultiHeadAttention attention{
        inward("q_proj", own_.heads),
        inward("k_proj", own_.shared_heads),
        inward("v_proj", own_.shared_heads),
        linear(at + "self_attn.o_proj", own_.heads * own_.depth, own_.width, own_.has_output_bias),
        own_.heads,
        /*causal=*/true,
        own_.rotary};
    if (own_.norms_heads) {
      attention.query_norm = rms_norm(at + "self_attn.q_norm", own_.depth);
      attention.key_norm = rms_norm(at + "self_attn.k_norm", own_.depth);
    }
    return {norm(at + "input_layernorm"),
            attention,
            norm(at + "post_attention_layernorm"),
            linear(at + "mlp.up_proj", own_.width, own_.inner, own_.has_mlp_bias),
            linear(at + "mlp.down_proj", own_.inner, own_.width, own_.has_mlp_bias),
            linear(at + "mlp.gate_proj", own_.width, own_.inner, own_.has_mlp_bias)};
  }

 private:
  nn::Linear linear(const std::string& name, std::int64_t inputs, std::int64_t outputs,
                    bool has_bias) const {
    return {transpose(tensor_(name + ".weight", {outputs, inputs})),
            has_bias ? std::optional(tensor_(name + ".bias", {outputs})) : std::nullopt};
  }

  nn::RMSNorm rms_norm(const std::string& name, std::int64_t features) const {
    return {tensor_(name + ".weight", {features}), own_.epsilon};
  }

  Transformer::Norm norm(const std::string& name) const {
    if (!own_.is_gpt2) return rms_norm(name, own_.width);
    return nn::LayerNorm{tensor_(name + ".weight", {own_.width}),
                         tensor_(name + ".bias", {own_.width}), own_.epsilon};
  }

  const Architecture& own_;
  const TensorSource& tensor_;
};

Architecture architecture_in(std::string_view config) {
  const auto parsed = nlohmann::json::parse(config, nullptr, /*allow_exceptions=*/false);
  if (parsed.is_discarded()) throw Error("Transformer: the config is not JSON");
  return read_architecture(parsed, "Transformer: the config");
}

}  // namespace

Transformer assemble(const Architecture& architecture, const TensorSource& tensor,
                     const std::function<void(const Transformer::Block&)>& finish) {
  const Assembler assembler(architecture, tensor);
  Transformer model = assembler.without_blocks();
  for (std::int64_t i = 0; i < architecture.layers; ++i) {
    model.blocks.push_back(architecture.is_gpt2
                               ? assembler.gpt2_block(fmt::format("h.{}.", i))
                               : assembler.llama_block(fmt::format("model.layers.{}.", i)));
    if (finish) finish(model.blocks.back());
  }
  return model;
}

Transformer Transformer::init(const Array& key, std::string_view config, DType dtype) {
  constexpr double kDeviation = 0.02;
  int draws = 0;
  const auto draw = [&](const std::string& name, const Shape& shape) {
    if (shape.size() == 1) return full(shape, name.ends_with(".bias") ? 0 : 1, dtype);
    return astype(kDeviation * random::normal(random::fold_in(key, draws++), shape), dtype);
  };
  return assemble(architecture_in(config), draw);
}

Transformer Transformer::zeros(std::string_view config, DType dtype) {
  return assemble(architecture_in(config), [&](const std::string&, const Shape& shape) {
    return systole::zeros(shape, dtype);
  });
}

}  // namespace systole::models
