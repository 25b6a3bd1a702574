// A model from Hugging Face as one that systole-lm can run and fine-tune.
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

/// It may download the model, and says so.
Pretrained read_pretrained(const std::filesystem::path& folder_or_name);

/// `name` is empty if the model came from a folder.
Base base_of(std::string config, std::string name);

}  // namespace lm
