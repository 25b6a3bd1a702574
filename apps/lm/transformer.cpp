#include "lm/transformer.hpp"

#include <cmath>

namespace lm {

using sy::Array;

Transformer init_transformer(const Array& key, std::int64_t tokens, const Settings& settings) {
  constexpr double kDeviation = 0.02;
  const std::int64_t width = settings.hidden;
  const bool is_gpt2 = settings.gpt2_positions.has_value();
  const auto bias = [&](std::int64_t size) {
    return is_gpt2 ? std::optional(sy::zeros({size})) : std::nullopt;
  };
  // One draw serves a kind of weight in all the blocks.
  int draws = 0;
  const auto draw = [&](const sy::Shape& shape, double deviation) {
    return deviation * sy::random::normal(sy::random::fold_in(key, draws++), shape);
  };
  // What is added to the running sum starts smaller, since there are so many terms.
  const double small = kDeviation / std::sqrt(2 * settings.layers);
  const Array inward = draw({settings.layers, 3, width, width}, kDeviation);
  const Array outward = draw({settings.layers, width, width}, small);
  const Array up = draw({settings.layers, width, 4 * width}, kDeviation);
  const Array down = draw({settings.layers, 4 * width, width}, small);

  const auto linear = [&](const Array& weight) {
    return sy::nn::Linear{weight, bias(weight.shape(1))};
  };
  const auto norm = [&] { return sy::nn::LayerNorm{sy::ones({width}), bias(width)}; };
  Transformer model{{draw({tokens, width}, kDeviation)},
                    {draw({settings.gpt2_positions.value_or(settings.context), width}, kDeviation)},
                    {},
                    norm(),
                    settings.dropout,
                    is_gpt2};
  for (std::int64_t i = 0; i < settings.layers; ++i) {
    const sy::nn::MultiHeadAttention attention{linear(inward[{i, 0}]), linear(inward[{i, 1}]),
                                               linear(inward[{i, 2}]), linear(outward[i]),
                                               settings.heads,         /*causal=*/true};
    model.blocks.push_back({norm(), attention, norm(), linear(up[i]), linear(down[i])});
  }
  return model;
}

}  // namespace lm
