#pragma once

#include "lm/settings.hpp"
#include "models/dropout.hpp"

namespace lm {

/// Predicts each next token: an embedding, a stack of LSTM or GRU layers, and a linear read-out.
template <class Layer>
struct Recurrent {
  /// Without it, the first layer reads one-hot vectors.
  std::optional<sy::nn::Embedding> embedding;
  std::vector<Layer> layers;
  sy::nn::Linear output;
  /// Between the layers. Before the read-out it is two thirds of this.
  double dropout = 0;
  SYSTOLE_FIELDS(embedding, layers, output, dropout)

  using State = std::vector<typename Layer::State>;

  static Recurrent init(const sy::Array& key, std::int64_t tokens, const Settings& settings) {
    const sy::Array keys = sy::random::split(key, settings.layers + 2);
    Recurrent model{
        {}, {}, sy::nn::Linear::init(keys[-1], settings.hidden, tokens), settings.dropout};
    if (settings.embedding > 0)
      model.embedding = sy::nn::Embedding::init(keys[-2], tokens, settings.embedding);
    const std::int64_t inputs = model.embedding ? settings.embedding : tokens;
    for (std::int64_t i = 0; i < settings.layers; ++i)
      model.layers.push_back(
          Layer::init(keys[i], i == 0 ? inputs : settings.hidden, settings.hidden));
    return model;
  }

  State zero_state(std::int64_t batch) const {
    return State(layers.size(), layers[0].zero_state(batch));
  }

  /// tokens [steps, batch] -> the last state, and logits [steps, batch, tokens].
  /// A key for each row turns dropout on.
  std::pair<State, sy::Array> operator()(State state, const sy::Array& tokens,
                                         const std::optional<sy::Array>& keys = {}) const {
    const sy::Array& weight = layers[0].input_weight;
    sy::Array x = embedding ? (*embedding)(tokens)
                            : sy::nn::Embedding{sy::eye(weight.shape(0), weight.dtype())}(tokens);
    for (std::size_t i = 0; i < layers.size(); ++i) {
      std::tie(state[i], x) = layers[i](state[i], x);
      x = sy::models::drop_out(i + 1 < layers.size() ? dropout : dropout * 2 / 3, x, 1, keys, i);
    }
    return {state, output(x)};
  }
};

}  // namespace lm
