// GPT-2 as a model that systole-lm can run and fine-tune.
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

/// The folder itself if it exists; else that of the model with this name, which it may download.
std::filesystem::path find_pretrained(const std::filesystem::path& folder_or_name);

Pretrained read_pretrained(const std::filesystem::path& folder);

}  // namespace lm
