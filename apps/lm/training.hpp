// The part of training that runs on the device.
#pragma once

#include <functional>
#include <span>

#include "lm/model.hpp"
#include "lm/settings.hpp"

namespace lm {

/// All that changes as a run goes on. Each row of the batch reads round the text from a place of
/// its own, and its LSTM state carries over from one step to the next.
struct Training {
  Model model;
  sy::optim::AdamW::State<Model> optimiser;
  Model::State state;
  sy::Array cursors;  // i32[batch]
  SYSTOLE_FIELDS(model, optimiser, state, cursors)

  static Training init(const Settings& settings, std::int64_t characters, std::int64_t text_size);

  std::int64_t step() const { return optimiser.step.item<std::int64_t>(); }
  bool is_finite() const;
  /// In memory of its own, so that it outlives the donation of this one.
  Training copy() const;
};

/// (training, text, how many steps) -> the training after them, and the sum of their losses
using Steps = std::function<std::pair<Training, sy::Array>(const Training&, const sy::Array&,
                                                           const sy::Array&)>;
Steps training_steps(const Settings& settings);

class Trainer {
 public:
  Trainer(const Settings& settings, std::span<const std::int32_t> tokens);

  /// Takes `count` steps in one launch, in place, and returns their mean loss. How a run is cut
  /// into launches makes no difference to its weights.
  double advance(Training& training, std::int64_t count) const;

 private:
  sy::Array text_;
  Steps launch_;
};

}  // namespace lm
