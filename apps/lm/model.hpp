// The three kinds of model, as training and scoring see them.
#pragma once

#include "lm/recurrent.hpp"
#include "lm/transformer.hpp"

namespace lm {

using Lstm = Recurrent<sy::nn::LSTM>;
using Gru = Recurrent<sy::nn::GRU>;
using Model = std::variant<Lstm, Gru, Transformer>;
/// Its arrays have a row for each of the batch.
using State = std::variant<Lstm::State, Gru::State, Transformer::State>;

Model init_model(const Settings& settings, std::int64_t tokens);
State zero_state(const Model& model, std::int64_t batch);

/// tokens [batch, steps] -> the next state, and logits [batch, steps, tokens].
std::pair<State, sy::Array> predict(const Model& model, const State& state, const sy::Array& tokens,
                                    const std::optional<sy::Array>& keys = {});

}  // namespace lm
