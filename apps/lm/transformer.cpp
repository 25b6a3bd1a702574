#include "lm/transformer.hpp"

#include <cmath>

namespace lm {

using sy::Array;

Transformer init_transformer(const Array& key, std::int64_t tokens, const Settings& settings) {
  constexpr double kDeviation = 0.02;
  const std::int64_t width = settings.hidden;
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

  const auto linear = [&](const Array& weight) { return sy::nn::Linear{weight, std::nullopt}; };
  const auto norm = [&] { return sy::nn::LayerNorm{sy::ones({width}), std::nullopt}; };
  Transformer model{.embedding = sy::nn::Embedding{draw({tokens, width}, kDeviation)},
                    .positions = sy::nn::Embedding{draw({settings.context, width}, kDeviation)},
                    .norm = norm(),
                    .dropout = settings.dropout,
                    .context_length = settings.context};
  for (std::int64_t i = 0; i < settings.layers; ++i) {
    const sy::nn::MultiHeadAttention attention{linear(inward[{i, 0}]), linear(inward[{i, 1}]),
                                               linear(inward[{i, 2}]), linear(outward[i]),
                                               settings.heads,         /*causal=*/true};
    model.blocks.push_back({norm(), attention, norm(), linear(up[i]), linear(down[i])});
  }
  return model;
}

}  // namespace lm
