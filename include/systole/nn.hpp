// Layers are plain structs of arrays. `init` draws their weights as PyTorch does.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "systole/convolution.hpp"
#include "systole/tree.hpp"

namespace systole::nn {

Array relu(const Array& x);
Array sigmoid(const Array& x);
Array log_sigmoid(const Array& x);
Array softplus(const Array& x);
Array silu(const Array& x);
Array leaky_relu(const Array& x, double slope = 0.01);
Array elu(const Array& x, double alpha = 1);
/// Exact by default. `approximate` uses the tanh formula, as GPT-2 does.
Array gelu(const Array& x, bool approximate = false);
Array softmax(const Array& x, int axis = -1);
Array log_softmax(const Array& x, int axis = -1);

/// Integers [...] -> [..., classes]. A label that is out of range gives a row of zeros.
Array one_hot(const Array& labels, std::int64_t classes, DType dtype = f32);

/// The loss of each example, in nats: logits [..., classes] and integer labels [...] give [...].
/// A label that equals `ignored` gives 0 and has no gradient. Any other that is out of range gives
/// NaN.
Array cross_entropy(const Array& logits, const Array& labels,
                    std::optional<std::int64_t> ignored = std::nullopt);

/// A low-rank change to a weight, scale * a b. See lora.hpp.
struct Adapter {
  Array a;  // [inputs, rank]
  Array b;  // [rank, outputs]
  double scale = 1;
  SYSTOLE_FIELDS(a, b, scale)
};

struct Linear {
  Array weight;               // [inputs, outputs]
  std::optional<Array> bias;  // [outputs]
  /// Set by `quantize`. The weight is then i8, and each group of its rows is multiplied by one row
  /// of these, [groups, outputs]. A group has ceil(inputs / groups) rows, but the last may be
  /// short.
  std::optional<Array> scales = std::nullopt;
  /// Set by `with_adapters`.
  std::optional<Adapter> adapter = std::nullopt;
  SYSTOLE_FIELDS(weight, bias, scales, adapter)

  static Linear init(const Array& key, std::int64_t inputs, std::int64_t outputs,
                     DType dtype = f32);

  /// [..., inputs] -> [..., outputs]
  Array operator()(const Array& x) const;
};

/// `conv` and a bias. Pooling has no weights: see `max_pool` and `avg_pool`.
struct Conv {
  Array weight;               // [window..., inputs / groups, outputs]
  std::optional<Array> bias;  // [outputs]
  ConvOptions options = {};
  SYSTOLE_FIELDS(weight, bias, options)

  /// `window` has an entry for each spatial axis.
  static Conv init(const Array& key, std::int64_t inputs, std::int64_t outputs, const Shape& window,
                   const ConvOptions& options = {}, DType dtype = f32);

  /// [batch, spatial..., inputs] -> [batch, spatial..., outputs]
  Array operator()(const Array& x) const;
};

struct Embedding {
  Array weight;  // [entries, features]
  SYSTOLE_FIELDS(weight)

  static Embedding init(const Array& key, std::int64_t entries, std::int64_t features,
                        DType dtype = f32);

  /// Integers [...] -> [..., features]. An index that is out of range gives NaN.
  Array operator()(const Array& indices) const;
};

struct Dropout {
  double rate = 0.5;
  SYSTOLE_FIELDS(rate)

  /// Zeroes each element with probability `rate`, and scales the others to preserve the mean. For
  /// evaluation, pass `std::nullopt` as the key, and it returns `x` unchanged.
  Array operator()(const Array& x, const std::optional<Array>& key) const;
};

// The next three layers take [..., features], and compute their statistics in at least f32.

/// Normalises each row to mean 0 and variance 1, then scales and shifts each feature.
struct LayerNorm {
  Array weight;  // [features], like the bias
  std::optional<Array> bias;
  double epsilon = 1e-5;
  SYSTOLE_FIELDS(weight, bias, epsilon)

  static LayerNorm init(std::int64_t features, DType dtype = f32);
  Array operator()(const Array& x) const;
};

/// Normalises each row to a mean square of 1, then scales each feature.
struct RMSNorm {
  Array weight;  // [features]
  double epsilon = 1e-6;
  SYSTOLE_FIELDS(weight, epsilon)

  static RMSNorm init(std::int64_t features, DType dtype = f32);
  Array operator()(const Array& x) const;
};

/// Normalises each feature to mean 0 and variance 1 over all the other axes, then scales and shifts
/// it. If the batch is sharded, the statistics still cover all of it.
struct BatchNorm {
  Array weight, bias;  // [features]
  double epsilon = 1e-5;
  /// The weight of the current batch in the running averages.
  double momentum = 0.1;
  SYSTOLE_FIELDS(weight, bias, epsilon, momentum)

  /// The running averages. They are not trained by gradient descent, so keep them outside the
  /// model.
  struct State {
    Array mean, variance;  // [features]
    SYSTOLE_FIELDS(mean, variance)
  };

  static BatchNorm init(std::int64_t features, DType dtype = f32);
  /// Means of 0 and variances of 1.
  State initial_state() const;

  /// For training: normalises by the statistics of `x`, and returns the updated running averages
  /// too.
  std::pair<State, Array> operator()(const State& state, const Array& x) const;
  /// For inference: normalises by the running averages.
  Array evaluate(const State& state, const Array& x) const;
};

/// The columns of the weights are four blocks: the input, forget, cell and output gates.
struct LSTM {
  Array input_weight;   // [inputs, 4 * hidden]
  Array hidden_weight;  // [hidden, 4 * hidden]
  Array bias;           // [4 * hidden]
  SYSTOLE_FIELDS(input_weight, hidden_weight, bias)

  struct State {
    Array hidden, cell;  // [batch, hidden]
    SYSTOLE_FIELDS(hidden, cell)
  };

  static LSTM init(const Array& key, std::int64_t inputs, std::int64_t hidden, DType dtype = f32);

  State zero_state(std::int64_t batch) const;

  /// Like `scan`: takes a state and xs [steps, batch, inputs], and returns the last state and the
  /// hidden states of all steps, [steps, batch, hidden].
  std::pair<State, Array> operator()(const State& state, const Array& xs) const;
};

/// The columns of the weights are three blocks: the reset gate, the update gate and the candidate.
/// As in PyTorch, the reset gate applies after the hidden weight and its bias.
struct GRU {
  Array input_weight;             // [inputs, 3 * hidden]
  Array hidden_weight;            // [hidden, 3 * hidden]
  Array input_bias, hidden_bias;  // [3 * hidden]
  SYSTOLE_FIELDS(input_weight, hidden_weight, input_bias, hidden_bias)

  using State = Array;  // [batch, hidden]

  static GRU init(const Array& key, std::int64_t inputs, std::int64_t hidden, DType dtype = f32);

  State zero_state(std::int64_t batch) const;

  /// As for `LSTM`.
  std::pair<State, Array> operator()(const State& state, const Array& xs) const;
};

}  // namespace systole::nn

namespace systole::detail {

nn::Linear quantize_layer(const nn::Linear& layer, std::int64_t group_size);
nn::Linear dequantize_layer(const nn::Linear& layer);
void require_linear_layers(std::int64_t count);

/// Replaces each `Linear` of a tree with what `change` makes of it.
template <class Change>
struct EachLinear {
  Change change;
  std::int64_t count = 0;

  void leaf(const Array& /*array*/) {}
  void token(Token /*token*/, std::string_view /*text*/ = {}) {}
  void value(nn::Linear& layer) {
    layer = change(layer);
    ++count;
  }
};

}  // namespace systole::detail

namespace systole::nn {

/// The model with the weight of each `Linear` in it as i8. Each output has a scale for each group
/// of at most `group_size` inputs, in the weight's old dtype. Layers that are already quantized
/// stay as they are. Throws if there is no `Linear`.
template <class Model>
Model quantize(Model model, std::int64_t group_size = 64) {
  const auto change = [&](const Linear& layer) {
    return detail::quantize_layer(layer, group_size);
  };
  detail::EachLinear<decltype(change)> visitor{change};
  detail::walk(model, visitor);
  detail::require_linear_layers(visitor.count);
  return model;
}

/// The model with the float weights that its quantized layers stand for.
template <class Model>
Model dequantize(Model model) {
  detail::EachLinear<Linear (*)(const Linear&)> visitor{&detail::dequantize_layer};
  detail::walk(model, visitor);
  return model;
}

}  // namespace systole::nn
