#pragma once

#include "models/architecture.hpp"
#include "models/hub/hub.hpp"
#include "models/tokenizer/files.hpp"
#include "systole/models/pretrained.hpp"

namespace systole::models {

struct FoundModel {
  Architecture architecture;
  /// As in `Pretrained`.
  std::string config;
  TokenizerFiles tokenizer;
  std::vector<std::filesystem::path> weights;
};

/// The weights come last, so that they are not downloaded for a model that cannot be run.
FoundModel find_model_files(const FileSource& source);

}  // namespace systole::models
