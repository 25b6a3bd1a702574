#include "lm/settings.hpp"

namespace lm {

Settings Flags::applied_to(Settings own) const {
  const auto refuse = [&](const char* name, std::string_view reason) {
    if (given.contains(name)) throw systole::Error(fmt::format("--{} {}", name, reason));
  };
  if (own.base) {
    for (const char* name : {"model", "layers", "hidden", "heads"})
      refuse(name, "cannot change a pretrained model");
    // Adapters start from nothing, and need larger steps.
    if (values.lora > 0) own.learning_rate = 1e-3;
  } else if (values.lora > 0) {
    refuse("lora", "is for a --pretrained model");
  }
  if (values.precision == Precision::int8 && values.lora == 0)
    refuse("precision", "int8 is for --lora, since integers cannot be trained");
  for_each_setting(
      [&](const auto& quantity, auto& value, auto asked) {
        if (given.contains(quantity.name)) value = asked;
      },
      own, values);
  if (own.model != Kind::gpt) {
    refuse("heads", "is for --model gpt");
    return own;
  }
  refuse("embedding", "is for --model lstm and gru");
  if (!own.base && own.hidden % own.heads != 0) {
    throw systole::Error(
        fmt::format("--hidden {} does not divide into --heads {}", own.hidden, own.heads));
  }
  if (own.base && own.context > own.base->positions) {
    throw systole::Error(fmt::format("--context can be at most {} for this model, got {}",
                                     own.base->positions, own.context));
  }
  return own;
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
  return fmt::format(
      "a {} x {} {}{}", settings.layers, settings.hidden,
      settings.base                  ? settings.base->family
      : settings.model == Kind::lstm ? "LSTM"
      : settings.model == Kind::gru  ? "GRU"
                                     : "transformer",
      settings.lora > 0 ? fmt::format(" with adapters of rank {}", settings.lora) : "");
}

}  // namespace lm
