// Where a run of `train` starts from, and every reason to refuse one.
#pragma once

#include "lm/checkpoint.hpp"
#include "lm/commands.hpp"

namespace lm {

/// New or pretrained weights. Throws if the text is too short for the settings, or the machine too
/// small.
Checkpoint start_new(const TrainOptions& options, const Corpus& corpus);

/// The folder's checkpoint, set up so that going on from it is the same as never having stopped.
/// Throws if the text or a setting, other than a higher --steps, is not the run's own.
Checkpoint start_resumed(Checkpoint checkpoint, const TrainOptions& options, const Corpus& corpus);

/// The tokens of the part that is not held out.
std::vector<std::int32_t> training_tokens(const Tokenizer& tokenizer, const Corpus& corpus);

}  // namespace lm
