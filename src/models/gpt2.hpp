// GPT-2, in the files that Hugging Face's libraries write.
#pragma once

#include <filesystem>

#include "models/byte_pairs.hpp"
#include "models/transformer.hpp"

namespace systole::models {

struct Gpt2 {
  BytePairs tokenizer;
  Transformer model;
};

/// Reads config.json, model.safetensors, and either vocab.json and merges.txt or tokenizer.json.
Gpt2 load_gpt2(const std::filesystem::path& folder);

}  // namespace systole::models
