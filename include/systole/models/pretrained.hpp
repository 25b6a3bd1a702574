// Models and adapters in the files that Hugging Face's libraries write. A `source` is a folder, or
// else a name on their hub, such as "HuggingFaceTB/SmolLM2-135M-Instruct", which is downloaded
// once.
#pragma once

#include "systole/lora.hpp"
#include "systole/models/hub.hpp"
#include "systole/models/tokenizer.hpp"
#include "systole/models/transformer.hpp"

namespace systole::models {

struct Pretrained {
  Transformer model;
  Tokenizer tokenizer;
  /// The text of config.json, without the notes of where it was made.
  std::string config;
};

/// GPT-2, Llama, Qwen 2 or Qwen 3, in the dtype of its files. Throws, and names it, for a setting
/// that is not implemented or a tensor that is missing, extra or misshapen.
Pretrained load(const std::filesystem::path& source,
                const HubOptions& hub = HubOptions::from_environment());

/// Only the tokenizer. Here `source` may also be a tokenizer.json itself.
Tokenizer load_tokenizer(const std::filesystem::path& source,
                         const HubOptions& hub = HubOptions::from_environment());

/// Writes adapter_config.json and adapter_model.safetensors, for `peft`. `base` is the name by
/// which it finds the model that they are for.
void save_adapters(const std::filesystem::path& folder, const Transformer& model,
                   const nn::Adapters& adapters, const std::string& base = "");

/// Plain LoRA adapters from `peft` or from `save_adapters`, for `nn::with_adapters`.
nn::Adapters load_adapters(const std::filesystem::path& source, const Transformer& model,
                           const HubOptions& hub = HubOptions::from_environment());

}  // namespace systole::models
