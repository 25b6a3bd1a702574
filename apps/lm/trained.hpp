// The model that `sample`, `eval` and `serve` are asked to use.
#pragma once

#include "lm/corpus.hpp"
#include "lm/model.hpp"
#include "lm/tokenizer.hpp"

namespace lm {

/// A run's folder, or else a pretrained model.
struct ModelSource {
  std::optional<std::filesystem::path> folder, pretrained;
  Precision precision = Precision::native;
};

struct Trained {
  Settings settings;
  Tokenizer tokenizer;
  Model model;
  /// These two are a run's.
  std::optional<TextRecord> text = {};
  std::int64_t step = 0;
};

Trained open_model(const ModelSource& from);

}  // namespace lm
