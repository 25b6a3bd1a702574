// The three kinds of model, as training and scoring see them.
#pragma once

#include "lm/recurrent.hpp"
#include "lm/transformer.hpp"

namespace lm {

using Lstm = Recurrent<sy::nn::LSTM>;
using Gru = Recurrent<sy::nn::GRU>;
using Model = std::variant<Lstm, Gru, Transformer>;
/// Its arrays have a row for each of the batch. A transformer has none.
using State = std::variant<Lstm::State, Gru::State, std::monostate>;

/// What training changes: a whole model, or with LoRA the adapters of a frozen one.
using Weights = std::variant<Lstm, Gru, Transformer, sy::nn::Adapters>;
using Frozen = std::optional<Transformer>;

/// Random weights, or zeros for a pretrained model.
Model init_model(const Settings& settings, std::int64_t tokens);

/// The first weights of a run that starts from this model, and what stays of it.
std::pair<Weights, Frozen> parted(const Settings& settings, const Model& model);
Model joined(const Weights& weights, const Frozen& frozen);

/// Unchanged for `native`.
Transformer in_precision(Transformer model, Precision precision);

State zero_state(const Model& model, std::int64_t batch);

/// tokens [batch, steps] -> the next state, and logits [batch, steps, tokens].
std::pair<State, sy::Array> predict(const Model& model, const State& state, const sy::Array& tokens,
                                    const std::optional<sy::Array>& keys = {});

}  // namespace lm
