#pragma once

#include <optional>
#include <set>

#include "lm/quantity.hpp"

namespace lm {

enum class Kind : std::uint8_t { lstm, gru, gpt };
enum class Schedule : std::uint8_t { cooldown, cosine, constant };
/// `native` is f32, with the matrix products of a TPU or a GPU as coarse as JAX's are by default.
/// For weights that are not trained, it is the dtype that they came in.
enum class Precision : std::uint8_t { native, f32, bf16, int8 };

/// The pretrained model that a run began as.
struct Base {
  /// The text of its config.json.
  std::string config;
  /// On Hugging Face's hub; empty if it came from a folder.
  std::string name;
  /// These two follow from the config.
  std::string family;
  std::int64_t positions;
};

/// All that decides a run's weights, apart from its text and rounding.
struct Settings {
  Kind model = Kind::lstm;
  std::int64_t steps = 5000;
  std::int64_t layers = 2;
  std::int64_t hidden = 256;
  std::int64_t heads = 4;
  std::int64_t embedding = 64;
  std::int64_t batch = 32;
  std::int64_t context = 50;
  std::uint64_t seed = 0;
  double learning_rate = 4e-3;
  Schedule schedule = Schedule::cooldown;
  std::int64_t warmup = 100;
  double weight_decay = 0.15;
  double beta2 = 0.99;
  double clip = 1;
  double dropout = 0.15;
  Precision precision = Precision::native;
  /// The rank of the adapters, or 0 to train all the weights.
  std::int64_t lora = 0;
  std::optional<Base> base = std::nullopt;

  /// Before this step, `steps` has no effect on a run, unless its schedule is a cosine.
  std::int64_t cooldown_start() const {
    return schedule == Schedule::cooldown ? steps * 7 / 10 : steps;
  }
};

inline constexpr Count kLayers{"layers", 1, 256, "Layers, or a transformer's blocks"};
inline constexpr Count kHidden{"hidden", 1, 65'536, "Features in each layer"};
inline constexpr Count kHeads{"heads", 1, 65'536, "A transformer's attention heads"};
inline Choice<Precision> precision_choice(const char* help) {
  return {"precision", {"native", "f32", "bf16", "int8"}, help};
}

/// Calls `visit(quantity, field...)` for each setting, with that field of each of `settings`. The
/// names are both the flags and the keys in a checkpoint.
template <class Visit, class... S>
void for_each_setting(const Visit& visit, S&... settings) {
  visit(Choice<Kind>{"model", {"lstm", "gru", "gpt"}, "gpt has other defaults"}, settings.model...);
  visit(Count{"steps", 1, 1'000'000'000, "Training steps in the whole run"}, settings.steps...);
  visit(kLayers, settings.layers...);
  visit(kHidden, settings.hidden...);
  visit(kHeads, settings.heads...);
  visit(Count{"embedding", 0, 65'536, "Features of an LSTM's or GRU's input; 0 is one-hot"},
        settings.embedding...);
  visit(Count{"batch", 1, 65'536, "Sequences in a step, on all devices together"},
        settings.batch...);
  visit(Count{"context", 1, 65'536, "Tokens in a sequence"}, settings.context...);
  visit(kSeed, settings.seed...);
  visit(Number{"learning-rate", 1e-12, 1e12, "Peak learning rate"}, settings.learning_rate...);
  visit(Choice<Schedule>{"schedule", {"cooldown", "cosine", "constant"}, "How the rate falls"},
        settings.schedule...);
  visit(Count{"warmup", 0, 1'000'000'000, "Steps over which it rises"}, settings.warmup...);
  visit(Number{"weight-decay", 0, 1000, "AdamW's"}, settings.weight_decay...);
  visit(Number{"beta2", 0, 0.999999, "AdamW's"}, settings.beta2...);
  visit(Number{"clip", 0, 1e12, "The gradient's greatest norm; 0 is no limit"}, settings.clip...);
  visit(Number{"dropout", 0, 0.99, "The share of features dropped"}, settings.dropout...);
  visit(precision_choice("Of the arithmetic; trained weights stay f32. native lets a TPU multiply "
                         "matrices in bf16, and a GPU in tf32. int8 is for --lora"),
        settings.precision...);
  visit(Count{"lora", 0, 1024, "Train only adapters of this rank, on a --pretrained model"},
        settings.lora...);
}

/// The settings that flags gave, by name.
struct Flags {
  Settings values;
  std::set<std::string> given;

  /// `own`, with these in place of its values. Throws if they do not suit its model.
  Settings applied_to(Settings own) const;
};

enum class Preset : std::uint8_t { xla_jl, nanogpt };

Settings settings_of(Preset preset);
Settings defaults_for(Kind model);

/// Such as "a 2 x 256 LSTM".
std::string describe(const Settings& settings);

}  // namespace lm
