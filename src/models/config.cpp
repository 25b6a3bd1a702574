// Reading config.json. The defaults are those of `transformers`.
#include <array>

#include "models/architecture.hpp"
#include "models/settings_reader.hpp"

namespace systole::models {
namespace {

/// Whether a key only describes the files, or is for training or for sampling.
bool leaves_logits_alone(const std::string& key) {
  static const std::set<std::string> kKnown{"architectures",
                                            "attention_dropout",
                                            "do_sample",
                                            "dtype",
                                            "finetuning_task",
                                            "gradient_checkpointing",
                                            "id2label",
                                            "initializer_range",
                                            "is_llama_config",
                                            "label2id",
                                            "max_length",
                                            "max_new_tokens",
                                            "max_window_layers",
                                            "model_name",
                                            "name_or_path",
                                            "pretraining_tp",
                                            "repetition_penalty",
                                            "return_dict",
                                            "task_specific_params",
                                            "temperature",
                                            "tokenizer_class",
                                            "top_k",
                                            "top_p",
                                            "torch_dtype",
                                            "transformers.js_config",
                                            "use_cache"};
  return kKnown.contains(key) || key.starts_with('_') || key.starts_with("unsloth_") ||
         key.starts_with("output_") || key.ends_with("_version") || key.ends_with("_token_id");
}

Architecture read_gpt2(SettingsReader& config) {
  const std::int64_t width = config.size("n_embd"), heads = config.size("n_head");
  if (width % heads != 0) config.refuse("n_head", "needs it to divide n_embd");
  config.allow("activation_function", {"gelu_new", "gelu_pytorch_tanh"});
  config.allow("scale_attn_weights", {true});
  config.allow("scale_attn_by_inverse_layer_idx", {false});
  config.allow("add_cross_attention", {false});
  config.allow("quantization_config", {});
  config.allow("pruned_heads", {nlohmann::json::object()});
  return {.is_gpt2 = true,
          .tokens = config.size("vocab_size"),
          .width = width,
          .inner = config.size("n_inner", 4 * width),
          .layers = config.size("n_layer"),
          .heads = heads,
          .shared_heads = heads,
          .depth = width / heads,
          .positions = config.size("n_positions"),
          .epsilon = config.positive("layer_norm_epsilon", 1e-5),
          .is_tied = config.flag("tie_word_embeddings", true)};
}

/// Version 5 of `transformers` writes `rope_parameters`, which has the base too.
nn::Rotary read_rotary(SettingsReader& config, std::int64_t positions) {
  const bool is_newer = config["rope_scaling"].is_null();
  if (!is_newer) config.allow("rope_parameters", {config["rope_scaling"]});
  SettingsReader rope = config.inner(is_newer ? "rope_parameters" : "rope_scaling");
  nn::Rotary rotary{.base = rope.positive("rope_theta", config.positive("rope_theta", 10000))};
  for (const char* key : {"rope_type", "type"}) rope.allow(key, {"default", "llama3"});
  for (SettingsReader* each : {&config, &rope}) each->allow("partial_rotary_factor", {1});
  if (rope[rope["rope_type"].is_null() ? "type" : "rope_type"] == "llama3") {
    rotary.scaling = {rope.positive("factor"), rope.positive("low_freq_factor"),
                      rope.positive("high_freq_factor"),
                      rope.size("original_max_position_embeddings", positions)};
  }
  rope.refuse_others([](const std::string&) { return false; });
  return rotary;
}

Architecture read_llama(SettingsReader& config) {
  const bool is_llama = config["model_type"] == "llama", is_qwen2 = config["model_type"] == "qwen2";
  const std::int64_t width = config.size("hidden_size"), heads = config.size("num_attention_heads");
  const bool has_bias = !is_qwen2 && config.flag("attention_bias");
  const std::int64_t positions = config.size("max_position_embeddings", is_llama ? 2048 : 32768);
  Architecture own{.is_gpt2 = false,
                   .tokens = config.size("vocab_size"),
                   .width = width,
                   .inner = config.size("intermediate_size"),
                   .layers = config.size("num_hidden_layers"),
                   .heads = heads,
                   .shared_heads = config.size("num_key_value_heads", heads),
                   .depth = config.size("head_dim", is_llama || is_qwen2 ? width / heads : 128),
                   .positions = positions,
                   .epsilon = config.positive("rms_norm_eps", 1e-6),
                   .is_tied = config.flag("tie_word_embeddings"),
                   .has_input_bias = has_bias || is_qwen2,
                   .has_output_bias = has_bias,
                   .has_mlp_bias = is_llama && config.flag("mlp_bias"),
                   .norms_heads = !is_llama && !is_qwen2,
                   .rotary = read_rotary(config, positions)};
  if (heads % own.shared_heads != 0)
    config.refuse("num_key_value_heads", "needs it to divide num_attention_heads");
  config.allow("hidden_act", {"silu", "swish"});
  config.allow("use_sliding_window", {false});
  for (const nlohmann::json& type : config["layer_types"]) {
    if (type != "full_attention") config.refuse("layer_types", "implements only full_attention");
  }
  // Qwen's window has no effect without `use_sliding_window`.
  config.refuse_others([&](const std::string& key) {
    return leaves_logits_alone(key) || (key == "sliding_window" && !is_llama);
  });
  return own;
}

}  // namespace

Architecture read_architecture(const nlohmann::json& config, const std::string& subject) {
  SettingsReader reader(config, subject);
  reader.allow("model_type", {"gpt2", "llama", "qwen2", "qwen3"});
  const nlohmann::json& type = reader["model_type"];
  return type.is_null() || type == "gpt2" ? read_gpt2(reader) : read_llama(reader);
}

}  // namespace systole::models
