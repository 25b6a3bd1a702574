#include "models/transformer.hpp"

namespace systole::models {
namespace {

Array feed_forward(const Transformer& model, const Transformer::Block& block, const Array& x) {
  return block.down(nn::gelu(block.up(block.mlp_norm(x)), model.approximate_gelu));
}

Array logits(const Transformer& model, const Array& x) {
  return tensordot(model.norm(x), model.embedding.weight, {-1}, {-1});
}

}  // namespace

Array Transformer::operator()(const Array& tokens, const std::optional<Array>& keys) const {
  std::size_t place = 0;
  const auto thinned = [&](const Array& x) { return drop_out(dropout, x, 0, keys, place++); };
  Array x = thinned(embedding(tokens) + slice_in_dim(positions.weight, 0, tokens.shape(1)));
  for (const Block& block : blocks) {
    x += thinned(block.attention(block.attention_norm(x)));
    x += thinned(feed_forward(*this, block, x));
  }
  return logits(*this, x);
}

Transformer::Cache Transformer::empty_cache(std::int64_t batch, std::int64_t capacity) const {
  return {blocks.size(), blocks[0].attention.empty_cache(batch, capacity)};
}

std::pair<Transformer::Cache, Array> Transformer::read(Cache cache, const Array& tokens) const {
  Array x = embedding(tokens) + positions(cache[0].length + arange(tokens.shape(1)));
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    Array attended;
    std::tie(cache[i], attended) = blocks[i].attention(cache[i], blocks[i].attention_norm(x));
    x += attended;
    x += feed_forward(*this, blocks[i], x);
  }
  return {cache, logits(*this, x[{slice(), -1}])};
}

}  // namespace systole::models
