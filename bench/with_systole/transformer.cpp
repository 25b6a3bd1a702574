#include <systole/models.hpp>

#include "worker.hpp"

namespace bench {
namespace {

using sy::models::Transformer;

Transformer read_transformer(const Job& job, std::size_t layers, bool is_gpt2) {
  sy::nn::Linear linear;
  sy::nn::LayerNorm norm;
  if (is_gpt2) linear.bias = norm.bias = Array();
  const sy::nn::MultiHeadAttention attention{
      linear, linear, linear, linear, job.read("heads").item<int>(), /*causal=*/true};
  const std::vector<Transformer::Block> blocks(layers, {norm, attention, norm, linear, linear});
  const Transformer like{.positions = sy::nn::Embedding(),
                         .blocks = blocks,
                         .norm = norm,
                         .activation = is_gpt2 ? Transformer::Activation::approximate_gelu
                                               : Transformer::Activation::gelu};
  return job.problem.load(like, "model");
}

}  // namespace

void gpt_small(const Job& job) {
  const auto loss = [](const Transformer& model, std::monostate state, const Array& window) {
    const Array logits = model(sy::slice_in_dim(window, 0, -1, 1));
    const Array targets = sy::slice_in_dim(window, 1, window.shape(1), 1);
    return std::pair(sy::mean(sy::nn::cross_entropy(logits, targets)), state);
  };
  const auto is_matrix = [](const std::string&, const sy::Shape& shape) {
    return shape.size() == 2;
  };
  train(job, loss, read_transformer(job, 4, false), std::monostate(),
        {.learning_rate = 1e-3, .beta2 = 0.99, .weight_decay = 0.1, .decays = is_matrix}, 1);
}

void gpt2_decode(const Job& job) {
  const auto decode = [length = job.read("length").item<int>()](const Transformer& model) {
    using Carry = std::tuple<Transformer::Cache, Array, Array>;  // With a token, and its logits.
    const auto step = [&](const Carry& carry, const Array& /*place*/) {
      const auto [cache, logits] =
          model.read(std::get<0>(carry), sy::reshape(std::get<1>(carry), {1, 1}));
      const Array token = sy::argmax(logits[0]);
      return std::pair(Carry(cache, token, logits[0]), token);
    };
    const Carry start(model.empty_cache(1, length), sy::array(0),
                      sy::zeros({model.embedding.weight.shape(0)}));
    const auto [last, tokens] = sy::scan(step, start, sy::arange(length));
    return sy::Fields{{"tokens", tokens}, {"logits", std::get<2>(last)}};
  };
  repeat(job, decode, read_transformer(job, 12, true));
}

}  // namespace bench
