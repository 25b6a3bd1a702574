#include "lm/model.hpp"

namespace lm {

using sy::Array;

Model init_model(const Settings& settings, std::int64_t tokens) {
  const Array key = sy::random::fold_in(sy::random::key(settings.seed), 0);
  if (settings.model == Kind::lstm) return Lstm::init(key, tokens, settings);
  if (settings.model == Kind::gru) return Gru::init(key, tokens, settings);
  return init_transformer(key, tokens, settings);
}

State zero_state(const Model& model, std::int64_t batch) {
  return std::visit([&](const auto& own) -> State { return own.zero_state(batch); }, model);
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
