#include "systole/models/transformer.hpp"

#include <fmt/format.h>

#include "models/dropout.hpp"

namespace systole::models {
namespace {

using Block = Transformer::Block;

Array at_least_f32(const Array& x) { return astype(x, result_type(x.dtype(), f32)); }

Array normalised(const Transformer::Norm& norm, const Array& x) {
  return std::visit([&](const auto& own) { return own(x); }, norm);
}

Array as_input_of(const nn::Linear& layer, const Array& x) {
  return astype(x, layer.scales.value_or(layer.weight).dtype());
}

Array attention_input(const Block& block, const Array& x) {
  return as_input_of(block.attention.query, normalised(block.attention_norm, x));
}

Array feed_forward(const Transformer& model, const Block& block, const Array& x) {
  using Activation = Transformer::Activation;
  const auto activated = [&](const Array& y) {
    return model.activation == Activation::silu
               ? nn::silu(at_least_f32(y))
               : nn::gelu(y, model.activation == Activation::approximate_gelu);
  };
  const Array input = as_input_of(block.up, normalised(block.mlp_norm, x)), up = block.up(input);
  if (!block.gate) return block.down(as_input_of(block.down, activated(up)));
  // The backward pass would otherwise keep two more arrays as wide as these, in f32.
  const auto gated = checkpoint([&](const Array& gate, const Array& value) {
    return as_input_of(block.down, activated(gate) * value);
  });
  return block.down(gated((*block.gate)(input), up));
}

/// Of a sum that has been normalised.
Array logits_of(const Transformer& model, const Array& x) {
  return at_least_f32(model.readout ? (*model.readout)(x)
                                    : tensordot(x, model.embedding.weight, {-1}, {-1}));
}

void require_tokens(const Array& tokens) {
  if (tokens.ndim() == 2 && tokens.shape(1) > 0 && isdtype(tokens.dtype(), "integral")) return;
  throw Error(fmt::format("Transformer: needs integer tokens [batch,steps], got {}",
                          to_string(ArrayType{tokens.dtype(), tokens.shape()})));
}

std::string too_long(const nn::Embedding& positions) {
  return fmt::format("Transformer: the model has positions for only {} tokens",
                     positions.weight.shape(0));
}

}  // namespace

Array Transformer::operator()(const Array& tokens, const std::optional<Array>& keys) const {
  require_tokens(tokens);
  std::size_t place = 0;
  const auto thinned = [&](const Array& x) { return drop_out(dropout, x, 0, keys, place++); };
  Array x = at_least_f32(embedding(tokens));
  if (positions) {
    if (tokens.shape(1) > positions->weight.shape(0)) throw Error(too_long(*positions));
    x += slice_in_dim(positions->weight, 0, tokens.shape(1));
  }
  x = thinned(x);
  for (const Block& block : blocks) {
    x += thinned(block.attention(attention_input(block, x)));
    x += thinned(feed_forward(*this, block, x));
  }
  x = normalised(norm, x);
  return logits_of(*this, readout ? as_input_of(*readout, x) : astype(x, embedding.weight.dtype()));
}

Transformer::Cache Transformer::empty_cache(std::int64_t batch, std::int64_t capacity) const {
  Cache cache{.lengths = systole::zeros({batch}, i32)};
  for (const Block& block : blocks) {
    const nn::MultiHeadAttention::Cache own = block.attention.empty_cache(batch, capacity);
    cache.keys.push_back(own.keys);
    cache.values.push_back(own.values);
  }
  return cache;
}

std::pair<Transformer::Cache, Array> Transformer::read(Cache cache, const Array& tokens,
                                                       const std::optional<Array>& counts) const {
  require_tokens(tokens);
  const std::int64_t batch = tokens.shape(0), steps = tokens.shape(1);
  const Array taken = counts ? *counts : full({batch}, steps, i32);
  if (cache.keys.size() != blocks.size() || cache.values.size() != blocks.size() ||
      cache.lengths.shape() != Shape{batch} || taken.shape() != Shape{batch}) {
    throw Error(
        fmt::format("Transformer: for {0} rows of tokens, it needs a cache from empty_cache({0}, "
                    "capacity), and "
                    "any counts as [{0}]",
                    batch));
  }
  const Array ends = cache.lengths + astype(taken, cache.lengths.dtype());
  Array x = at_least_f32(embedding(tokens));
  if (positions) {
    const std::int64_t known = positions->weight.shape(0);
    debug::check(ends <= known, too_long(*positions));
    x += (*positions)(minimum(expand_dims(cache.lengths, 1) + arange(steps), known - 1));
  }
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const nn::MultiHeadAttention& attention = blocks[i].attention;
    const nn::MultiHeadAttention::Cache own{cache.keys[i], cache.values[i], cache.lengths,
                                            cache.pages};
    const Array input = attention_input(blocks[i], x);
    const auto [next, attended] =
        counts ? attention.extend(own, input, *counts) : attention(own, input);
    cache.keys[i] = next.keys;
    cache.values[i] = next.values;
    x += attended;
    x += feed_forward(*this, blocks[i], x);
  }
  cache.lengths = ends;
  // So few rows cost no more in f32, and 16-bit logits would often tie.
  const Array last =
      counts && steps > 1 ? x[{arange(batch), maximum(taken, 1) - 1}] : x[{slice(), -1}];
  return {cache, logits_of(*this, normalised(norm, last))};
}

Transformer convert(Transformer model, DType dtype) {
  if (dtype == i8) {
    if (!model.readout) model.readout = nn::Linear{transpose(model.embedding.weight), std::nullopt};
    return nn::quantize(std::move(model));
  }
  if (!isdtype(dtype, "real floating"))
    throw Error(fmt::format("convert: needs a float dtype or i8, got {}", to_string(dtype)));
  model = nn::dequantize(std::move(model));
  const std::vector<std::string> paths = tree::paths(model);
  auto path = paths.begin();
  return tree::map(
      [&](const Array& x) {
        return path++->find(".adapter.") == std::string::npos ? astype(x, dtype) : x;
      },
      model);
}

}  // namespace systole::models
