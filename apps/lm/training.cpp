#include "lm/training.hpp"

namespace lm {
namespace {

using sy::Array;

/// The rate warms up, holds, and falls in a line to zero.
sy::optim::AdamW optimiser_for(const Settings& settings) {
  constexpr std::int64_t kWarmup = 100;
  const auto rate = [settings](const Array& step) {
    const std::int64_t start = settings.cooldown_start();
    const Array cooling =
        sy::where(step < start, 1, (settings.steps - step) / (settings.steps - start));
    return settings.learning_rate * sy::minimum((step + 1) / kWarmup, 1) * cooling;
  };
  return {.learning_rate = rate, .beta2 = 0.99, .weight_decay = 0.15};
}

std::pair<Training, Array> take_step(const Settings& settings, Training training, const Array& text,
                                     const Array& key) {
  // [context + 1, batch]: all rows but the last are the inputs, and all but the first the targets.
  const Array window =
      text[(sy::expand_dims(sy::arange(settings.context + 1), 1) + training.cursors) % text.size()];
  const auto loss = [&](const Model& model) {
    const auto [state, logits] = model(training.state, sy::slice_in_dim(window, 0, -1), key);
    const Array targets = sy::slice_in_dim(window, 1, settings.context + 1);
    return std::pair(sy::mean(sy::nn::cross_entropy(logits, targets)), state);
  };
  const auto [value, gradients] = sy::value_and_grad(loss)(training.model);
  std::tie(training.model, training.optimiser) = optimiser_for(settings).update(
      training.model, sy::optim::clip_by_global_norm(gradients, 1), training.optimiser);
  training.state = value.second;
  training.cursors = (training.cursors + settings.context) % text.size();
  return {training, value.first};
}

}  // namespace

Training Training::init(const Settings& settings, std::int64_t characters, std::int64_t text_size) {
  const Model model = Model::init(sy::random::fold_in(sy::random::key(settings.seed), 0),
                                  characters, settings.layers, settings.hidden);
  return {model, optimiser_for(settings).init(model), model.zero_state(settings.batch),
          sy::arange(settings.batch) * (text_size / settings.batch)};
}

bool Training::is_finite() const {
  Array finite = sy::array(true);
  for (const Array& leaf : sy::tree::leaves(*this)) finite = finite & sy::all(sy::isfinite(leaf));
  return finite.item<bool>();
}

Training Training::copy() const {
  return sy::jit([](const Training& training) { return training; })(*this);
}

Steps training_steps(const Settings& settings) {
  return [settings](const Training& start, const Array& text, const Array& count) {
    using Carry = std::pair<Training, Array>;
    const Array key = sy::random::fold_in(sy::random::key(settings.seed), 1);
    const Array stop = start.optimiser.step + count;
    return sy::while_loop([&](const Carry& carry) { return carry.first.optimiser.step < stop; },
                          [&](const Carry& carry) {
                            const auto& [training, total] = carry;
                            const auto [next, loss] =
                                take_step(settings, training, text,
                                          sy::random::fold_in(key, training.optimiser.step));
                            return Carry(next, total + loss);
                          },
                          Carry(start, sy::zeros({})));
  };
}

Trainer::Trainer(const Settings& settings, std::span<const std::int32_t> tokens)
    : text_(sy::array(tokens)), launch_(sy::jit(training_steps(settings), {.donate = {0}})) {}

double Trainer::advance(Training& training, std::int64_t count) const {
  Array total;
  std::tie(training, total) = launch_(training, text_, sy::array(static_cast<std::int32_t>(count)));
  return total.item<double>() / static_cast<double>(count);
}

}  // namespace lm
