// The part of training that runs on the device.
#pragma once

#include <functional>
#include <span>

#include "lm/layout.hpp"

namespace lm {

/// All that changes as a run goes on. For a recurrent model each row of the batch reads round the
/// text from a place of its own, and keeps its state. A transformer's rows jump to random places.
struct Training {
  Weights model;
  sy::optim::AdamW::State<Weights> optimiser;
  State state;
  sy::Array cursors;  // i32[batch]
  SYSTOLE_FIELDS(model, optimiser, state, cursors)

  static Training init(const Settings& settings, const Weights& weights, const Frozen& frozen,
                       std::int64_t text_size);

  std::int64_t step() const { return optimiser.step.item<std::int64_t>(); }
  std::int64_t weight_count() const;
  bool is_finite() const;
  /// In memory of its own, so that it outlives the donation of this one.
  Training copy() const;
  Training placed(const Layout& layout) const;
};

/// (training, text, how many steps) -> the training after them, and the sum of their losses
using Steps = std::function<std::pair<Training, sy::Array>(const Training&, const sy::Array&,
                                                           const sy::Array&)>;
Steps training_steps(const Settings& settings, const Layout& layout = {},
                     const Frozen& frozen = {});

class Trainer {
 public:
  /// The processes of `apart`, if given, have no devices in common. Each then holds the whole
  /// training and takes some of the rows, and they average their gradients through the host.
  Trainer(const Settings& settings, const Layout& layout, const Frozen& frozen,
          std::span<const std::int32_t> tokens, const sy::ProcessGroup* apart);

  /// Takes `count` steps, in place, and returns their mean loss. How a run is cut into such calls
  /// makes no difference to its weights.
  double advance(Training& training, std::int64_t count) const;

 private:
  sy::Array text_;
  Steps launch_;
};

}  // namespace lm
