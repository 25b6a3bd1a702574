#include "lm/settings.hpp"

namespace lm {

Settings Flags::applied_to(Settings base) const {
  const auto refuse = [&](const char* name, std::string_view reason) {
    if (given.contains(name)) throw systole::Error(fmt::format("--{} {}", name, reason));
  };
  if (base.gpt2_positions) {
    for (const char* name : {"model", "layers", "hidden", "heads"})
      refuse(name, "cannot change a pretrained model");
  }
  for_each_setting(
      [&](const auto& quantity, auto& own, auto asked) {
        if (given.contains(quantity.name)) own = asked;
      },
      base, values);
  if (base.model != Kind::gpt) {
    refuse("heads", "is for --model gpt");
    return base;
  }
  refuse("embedding", "is for --model lstm and gru");
  if (base.hidden % base.heads != 0) {
    throw systole::Error(
        fmt::format("--hidden {} does not divide into --heads {}", base.hidden, base.heads));
  }
  if (base.context > base.gpt2_positions.value_or(base.context)) {
    throw systole::Error(fmt::format("--context can be at most {} for this model, got {}",
                                     base.gpt2_positions.value_or(0), base.context));
  }
  return base;
}

Settings settings_of(Preset preset) {
  if (preset == Preset::xla_jl) {
    return {.hidden = 512,
            .embedding = 0,
            .batch = 512,
            .learning_rate = 1e-3,
            .schedule = Schedule::constant,
            .warmup = 0,
            .weight_decay = 0,
            .beta2 = 0.999,
            .clip = 0,
            .dropout = 0};
  }
  return {.model = Kind::gpt,
          .steps = 2000,
          .layers = 4,
          .hidden = 128,
          .batch = 12,
          .context = 64,
          .learning_rate = 1e-3,
          .schedule = Schedule::cosine,
          .weight_decay = 0.1,
          .dropout = 0};
}

Settings defaults_for(Kind model) {
  return model == Kind::gpt ? settings_of(Preset::nanogpt) : Settings{.model = model};
}

std::string describe(const Settings& settings) {
  return fmt::format("a {} x {} {}", settings.layers, settings.hidden,
                     settings.gpt2_positions        ? "GPT-2"
                     : settings.model == Kind::lstm ? "LSTM"
                     : settings.model == Kind::gru  ? "GRU"
                                                    : "transformer");
}

}  // namespace lm
