// GPT-2, in the files that Hugging Face's libraries write.
#pragma once

#include <filesystem>

#include "lm/model.hpp"
#include "lm/tokenizer.hpp"

namespace lm {

struct Pretrained {
  /// The model's sizes, and the defaults for fine-tuning it.
  Settings settings;
  Tokenizer tokenizer;
  Transformer model;
};

/// Whether the folder is meant to hold such a model.
bool is_pretrained(const std::filesystem::path& folder);

/// Reads config.json, model.safetensors, and either vocab.json and merges.txt or tokenizer.json.
Pretrained read_pretrained(const std::filesystem::path& folder);

}  // namespace lm
