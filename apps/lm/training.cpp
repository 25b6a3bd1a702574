#include "lm/training.hpp"

namespace lm {
namespace {

using sy::Array;

sy::optim::AdamW optimiser_for(const Settings& settings) {
  const auto rate = [settings](const Array& step) {
    const std::int64_t start = settings.cooldown_start(), warmup = settings.warmup;
    Array share = sy::minimum((step + 1) / std::max<std::int64_t>(warmup, 1), 1);
    if (settings.schedule == Schedule::cooldown)
      share *= sy::where(step < start, 1, (settings.steps - step) / (settings.steps - start));
    if (settings.schedule == Schedule::cosine && settings.steps > warmup)
      share *= sy::optim::cosine_schedule(1, 0.1,
                                          settings.steps - warmup)(sy::maximum(step - warmup, 0));
    return settings.learning_rate * share;
  };
  const auto decays = [kind = settings.model](const std::string&, const sy::Shape& shape) {
    return kind != Kind::gpt || shape.size() == 2;
  };
  return {.learning_rate = rate,
          .beta2 = settings.beta2,
          .weight_decay = settings.weight_decay,
          .decays = decays};
}

/// Stream 0 is that of the first weights.
enum Stream : std::uint8_t { dropout = 1, places };

Array key_for(Stream stream, const Settings& settings, const Training& training) {
  const Array key = sy::random::fold_in(sy::random::key(settings.seed), static_cast<int>(stream));
  return sy::random::fold_in(key, training.optimiser.step);
}

struct Rows {
  /// [batch, context + 1]: all but the last are the inputs, and all but the first the targets.
  Array window;
  State state;
  Array keys;
  SYSTOLE_FIELDS(window, state, keys)
};

Rows next_rows(const Settings& settings, const Training& training, const Array& text) {
  const Array places = sy::expand_dims(training.cursors, 1) + sy::arange(settings.context + 1);
  return {text[places % text.size()], training.state,
          sy::random::split(key_for(dropout, settings, training), settings.batch)};
}

/// [first, second, ...] -> [first * second, ...]
Array merge_axes(const Array& x) {
  sy::Shape shape(x.shape().begin() + 1, x.shape().end());
  shape[0] *= x.shape(0);
  return sy::reshape(x, shape);
}

struct Lesson {
  Array loss;
  Weights gradient;
  State state;
  SYSTOLE_FIELDS(loss, gradient, state)
};

Lesson learn_from(const Settings& settings, const Layout& layout, const Weights& model,
                  const Frozen& frozen, const Rows& rows) {
  const auto loss = [&](const Weights& trained, const Rows& own) {
    const Array inputs = sy::slice_in_dim(own.window, 0, -1, 1);
    const Model weights = joined(trained, frozen);
    const auto [state, logits] =
        settings.precision == Precision::bf16 && !frozen
            ? sy::mixed_precision(predict)(weights, own.state, inputs, std::optional(own.keys))
            : predict(weights, own.state, inputs, own.keys);
    const Array targets = sy::slice_in_dim(own.window, 1, settings.context + 1, 1);
    return std::pair(sy::mean(sy::nn::cross_entropy(logits, targets)), state);
  };
  if (layout.accumulate == 1) {
    const auto [value, gradient] = sy::value_and_grad(loss)(model, layout.place_rows(rows));
    return {value.first, gradient, value.second};
  }
  const auto [value, gradient] =
      sy::accumulate_gradients(loss, layout.accumulate)(model, layout.place_rows(rows));
  const auto in_order = [](const Array& parts) { return merge_axes(sy::swapaxes(parts, 0, 1)); };
  return {value.first, gradient, sy::tree::map(in_order, value.second)};
}

Training updated(const Settings& settings, const Layout& layout, Training training,
                 const Lesson& lesson, std::int64_t text_size) {
  training.cursors = settings.model == Kind::gpt
                         ? sy::random::randint(key_for(places, settings, training),
                                               {settings.batch}, 0, text_size - settings.context)
                         : (training.cursors + settings.context) % text_size;
  training.state = lesson.state;
  Weights gradient = layout.place_weights(lesson.gradient);
  if (settings.clip > 0) gradient = sy::optim::clip_by_global_norm(gradient, settings.clip);
  std::tie(training.model, training.optimiser) =
      optimiser_for(settings).update(training.model, gradient, training.optimiser);
  return training.placed(layout);
}

sy::JitOptions options_for(const Settings& settings, std::vector<int> donate = {}) {
  return {.donate = std::move(donate), .coarse_products = settings.precision != Precision::f32};
}

/// As the steps use it.
Frozen prepared(const Settings& settings, const Layout& layout, const Frozen& frozen) {
  if (!frozen) return frozen;
  return layout.place_weights(in_precision(*frozen, settings.precision));
}

Steps steps_through_host(const Settings& settings, const Layout& layout, const Frozen& frozen,
                         const sy::ProcessGroup& group, std::int64_t text_size) {
  const std::int64_t share = settings.batch / group.size(), first = share * group.index();
  const auto learn = sy::jit(
      [=, ready = prepared(settings, layout, frozen)](const Training& training, const Array& text) {
        const auto own = [&](const Array& x) { return sy::slice_in_dim(x, first, first + share); };
        return learn_from(settings, layout, training.model, ready,
                          sy::tree::map(own, next_rows(settings, training, text)));
      },
      options_for(settings));
  const auto update = sy::jit(
      [=](const Training& training, Lesson lesson) {
        lesson.state = sy::tree::map(merge_axes, lesson.state);
        return updated(settings, layout, training, lesson, text_size);
      },
      {.donate = {0}});
  return [=, &group](Training training, const Array& text, const Array& count) {
    double total = 0;
    for (int left = count.item<int>(); left > 0; --left) {
      const Lesson own = learn(training, text);
      const auto [loss, gradient] = group.mean(std::pair(own.loss, own.gradient));
      training = update(training, Lesson{loss, gradient, group.gather(own.state)});
      total += loss.item<double>();
    }
    return std::pair(training, sy::array(total));
  };
}

}  // namespace

Training Training::init(const Settings& settings, const Weights& weights, const Frozen& frozen,
                        std::int64_t text_size) {
  return {weights, optimiser_for(settings).init(weights),
          zero_state(joined(weights, frozen), settings.batch),
          sy::arange(settings.batch) * (text_size / settings.batch)};
}

std::int64_t Training::weight_count() const {
  std::int64_t count = 0;
  for (const sy::Array& leaf : sy::tree::leaves(model)) count += leaf.size();
  return count;
}

bool Training::is_finite() const {
  Array finite = sy::array(true);
  for (const Array& leaf : sy::tree::leaves(*this)) finite = finite & sy::all(sy::isfinite(leaf));
  return finite.item<bool>();
}

Training Training::copy() const {
  return sy::jit([](const Training& training) { return training; })(*this);
}

Training Training::placed(const Layout& layout) const {
  return {layout.place_weights(model),
          {layout.copy_to_all(optimiser.step), layout.place_weights(optimiser.mean),
           layout.place_weights(optimiser.mean_square)},
          layout.place_rows(state),
          layout.place_rows(cursors)};
}

Steps training_steps(const Settings& settings, const Layout& layout, const Frozen& frozen) {
  return [=, ready = prepared(settings, layout, frozen)](const Training& start, const Array& text,
                                                         const Array& count) {
    using Carry = std::pair<Training, Array>;
    const auto step = [&](const Carry& carry) {
      const auto& [training, total] = carry;
      const Lesson lesson =
          learn_from(settings, layout, training.model, ready, next_rows(settings, training, text));
      return Carry(updated(settings, layout, training, lesson, text.size()), total + lesson.loss);
    };
    const Array stop = start.optimiser.step + count;
    const auto [end, total] =
        sy::while_loop([&](const Carry& carry) { return carry.first.optimiser.step < stop; }, step,
                       Carry(start.placed(layout), sy::zeros({})));
    return Carry(end.placed(layout), total);
  };
}

Trainer::Trainer(const Settings& settings, const Layout& layout, const Frozen& frozen,
                 std::span<const std::int32_t> tokens, const sy::ProcessGroup* apart)
    : text_(layout.copy_to_all(sy::array(tokens))),
      launch_(apart != nullptr
                  ? steps_through_host(settings, layout, frozen, *apart, std::ssize(tokens))
                  : sy::jit(training_steps(settings, layout, frozen), options_for(settings, {0}))) {
}

double Trainer::advance(Training& training, std::int64_t count) const {
  Array total;
  std::tie(training, total) = launch_(training, text_, sy::array(static_cast<std::int32_t>(count)));
  return total.item<double>() / static_cast<double>(count);
}

}  // namespace lm
