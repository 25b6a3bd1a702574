// A run's one file. docs/lm.md describes its format.
#pragma once

#include <filesystem>

#include "lm/corpus.hpp"
#include "lm/tokenizer.hpp"
#include "lm/training.hpp"

namespace lm {

struct Checkpoint {
  Settings settings;
  Tokenizer tokenizer;
  TextRecord text;
  Frozen frozen;
  Training latest;
  /// The run as it was when its cooldown began, from where it can be made longer.
  std::optional<Training> before_cooldown;
};

std::filesystem::path checkpoint_path(const std::filesystem::path& folder);

/// The files in which a run with LoRA also has its adapters, for `peft`.
inline constexpr std::array kAdapterFiles{"adapter_config.json", "adapter_model.safetensors"};

/// Replaces the folder's checkpoint whole, or throws and leaves it as it was.
void save(const std::filesystem::path& folder, const Checkpoint& checkpoint);

Checkpoint load(const std::filesystem::path& folder);

}  // namespace lm
