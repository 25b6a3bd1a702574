// GPT-2, in the files that Hugging Face's libraries write.
#pragma once

#include <filesystem>

#include "models/byte_pairs.hpp"
#include "models/hub_options.hpp"
#include "models/transformer.hpp"

namespace systole::models {

struct Gpt2 {
  BytePairs tokenizer;
  Transformer model;
};

/// Reads config.json, the tokenizer, and the weights in one safetensors file or in shards.
Gpt2 load_gpt2(const std::filesystem::path& folder);

/// The folder of the GPT-2 with this name on Hugging Face's hub, which is downloaded only once.
std::filesystem::path fetch_gpt2(const std::string& name, const HubOptions& options);

}  // namespace systole::models
