#pragma once

#include "lm/corpus.hpp"
#include "lm/inference.hpp"
#include "lm/layout.hpp"
#include "lm/trained.hpp"

namespace lm {

struct TrainOptions {
  Source source;
  std::filesystem::path folder = "runs/lm";
  /// A resumed run keeps its own values of the settings that no flag gave.
  Flags flags;
  std::optional<Preset> preset;
  /// A folder, or a model's name on Hugging Face's hub.
  std::optional<std::filesystem::path> pretrained;
  /// With 0 devices: one, or all that several processes share.
  Layout layout{.devices = 0};
  bool resume = false;
  bool overwrite = false;
};

/// Returns the signal that stopped the run, or 0 if it reached its end.
int run_train(const TrainOptions& asked);

void run_sample(const ModelSource& from, const Sampling& sampling);
void run_eval(const ModelSource& from, const Source& source, bool json);
void run_text(const Source& source);

}  // namespace lm
