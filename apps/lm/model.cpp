#include "lm/model.hpp"

namespace lm {

using sy::Array;

Model init_model(const Settings& settings, std::int64_t tokens) {
  const Array key = sy::random::fold_in(sy::random::key(settings.seed), 0);
  if (settings.model == Kind::lstm) return Lstm::init(key, tokens, settings);
  if (settings.model == Kind::gru) return Gru::init(key, tokens, settings);
  if (!settings.base) return init_transformer(key, tokens, settings);
  Transformer model = Transformer::zeros(settings.base->config);
  model.dropout = settings.dropout;
  return model;
}

std::pair<Weights, Frozen> parted(const Settings& settings, const Model& model) {
  if (settings.lora == 0) {
    const auto in_f32 = [](const Array& x) { return sy::astype(x, sy::f32); };
    return {
        std::visit([&](const auto& own) -> Weights { return sy::tree::map(in_f32, own); }, model),
        std::nullopt};
  }
  Transformer frozen = std::get<Transformer>(model);
  frozen.readout.reset();  // As in `peft`, it gets no adapter.
  const Array key = sy::random::fold_in(sy::random::key(settings.seed), 0);
  return {sy::nn::init_adapters(key, frozen, {.rank = settings.lora}),
          std::get<Transformer>(model)};
}

Model joined(const Weights& weights, const Frozen& frozen) {
  const auto whole = [&]<class Own>(const Own& own) -> Model {
    if constexpr (std::is_same_v<Own, sy::nn::Adapters>) {
      return sy::nn::with_adapters(frozen.value_or(Transformer()), own);
    } else {
      return own;
    }
  };
  return std::visit(whole, weights);
}

Transformer in_precision(Transformer model, Precision precision) {
  if (precision == Precision::native) return model;
  return sy::models::convert(std::move(model), precision == Precision::f32    ? sy::f32
                                               : precision == Precision::bf16 ? sy::bf16
                                                                              : sy::i8);
}

State zero_state(const Model& model, std::int64_t batch) {
  const auto of = [&]<class Own>(const Own& own) -> State {
    if constexpr (std::is_same_v<Own, Transformer>) {
      return std::monostate();
    } else {
      return own.zero_state(batch);
    }
  };
  return std::visit(of, model);
}

std::pair<State, Array> predict(const Model& model, const State& state, const Array& tokens,
                                const std::optional<Array>& keys) {
  const auto with = [&]<class Own>(const Own& own) -> std::pair<State, Array> {
    if constexpr (std::is_same_v<Own, Transformer>) {
      return {state, own(tokens, keys)};
    } else {
      const auto [next, logits] =
          own(std::get<typename Own::State>(state), sy::transpose(tokens), keys);
      return {next, sy::swapaxes(logits, 0, 1)};
    }
  };
  return std::visit(with, model);
}

}  // namespace lm
