// Attention between projections.
#include "array/arguments.hpp"
#include "nn/attention.hpp"
#include "systole/creation.hpp"
#include "systole/elementwise.hpp"
#include "systole/indexing.hpp"
#include "systole/manipulation.hpp"
#include "systole/random.hpp"

namespace systole::nn {
namespace {

using namespace detail;

/// The keys and values may have fewer heads than the queries.
struct Sizes {
  explicit Sizes(const MultiHeadAttention& layer) {
    const auto columns = [](const Linear& projection) { return projection.weight.shape(-1); };
    if (layer.heads <= 0 || columns(layer.query) == 0 || columns(layer.query) % layer.heads != 0) {
      fail("MultiHeadAttention: {} features do not divide into {} heads", columns(layer.query),
           layer.heads);
    }
    depth = columns(layer.query) / layer.heads;
    shared_heads = columns(layer.key) / depth;
    if (shared_heads == 0 || columns(layer.key) % depth != 0 || layer.heads % shared_heads != 0 ||
        columns(layer.value) != columns(layer.key)) {
      fail(
          "MultiHeadAttention: the key and value weights must have the same number of heads of "
          "depth "
          "{}, which divides {}; got {} and {}",
          depth, layer.heads, type_of(layer.key.weight), type_of(layer.value.weight));
    }
  }

  std::int64_t depth, shared_heads;
};

/// [batch..., length, features] -> [batch..., length, heads, depth]
Array by_head(const MultiHeadAttention& layer, const Linear& projection, const Array& x) {
  if (x.ndim() < 2)
    fail("MultiHeadAttention: the input must be [batch...,length,features], got {}", type_of(x));
  const std::int64_t depth = Sizes(layer).depth;
  const Array y = projection(x);
  return reshape(y, with_last(y.shape(), 1, {y.shape(-1) / depth, depth}));
}

/// The same for queries or keys, whose positions count from `first`.
Array placed_heads(const MultiHeadAttention& layer, const Linear& projection,
                   const std::optional<RMSNorm>& norm, const Array& x, const Operand& first) {
  Array heads = by_head(layer, projection, x);
  if (norm) heads = (*norm)(heads);
  return layer.rotary ? (*layer.rotary)(heads, arange(x.shape(-2)) + first) : heads;
}

Array merged(const MultiHeadAttention& layer, const Array& heads) {
  return layer.output(
      reshape(heads, with_last(heads.shape(), 2, {heads.shape(-2) * heads.shape(-1)})));
}

void require_fitting(const MultiHeadAttention& layer, const MultiHeadAttention::Cache& cache,
                     const Array& x, const std::optional<Array>& counts) {
  const Sizes sizes(layer);
  const Array& keys = cache.keys;
  if (x.ndim() != 3 || keys.ndim() != 4 || type_of(cache.values).shape != keys.shape() ||
      keys.shape() != Shape{cache.pages ? keys.shape(0) : x.shape(0), sizes.shared_heads,
                            keys.shape(2), sizes.depth} ||
      (!cache.pages && !counts && x.shape(1) > keys.shape(2))) {
    fail(
        "MultiHeadAttention: needs an input [batch,length,features] and a cache from "
        "empty_cache(batch, at least length), got {} and {}",
        type_of(x), type_of(keys));
  }
  const auto require = [&](bool suits, std::string_view what, const Array& given) {
    if (suits && ir::is_integer(given.dtype())) return;
    fail("MultiHeadAttention: for the input {}, {}; got {}", type_of(x), what, type_of(given));
  };
  const Shape rows{x.shape(0)};
  require(cache.length.ndim() == 0 || cache.length.shape() == rows,
          "the cache's length must be one integer, or one for each row", cache.length);
  if (counts)
    require(counts->shape() == rows, "the counts must be an integer for each row", *counts);
  if (const auto& pages = cache.pages) {
    require(pages->ndim() == 2 && pages->shape(0) == x.shape(0) && pages->shape(1) > 0,
            "the cache's pages must be integers [batch,pages of a row]", *pages);
  }
}

std::pair<MultiHeadAttention::Cache, Array> continued(const MultiHeadAttention& layer,
                                                      const MultiHeadAttention::Cache& cache,
                                                      const Array& x,
                                                      const std::optional<Array>& counts,
                                                      const std::optional<Array>& mask) {
  require_fitting(layer, cache, x, counts);
  const Array first = expand_dims(cache.length, -1);
  const auto [next, attended] =
      attend_with_cache(cache, {placed_heads(layer, layer.query, layer.query_norm, x, first),
                                placed_heads(layer, layer.key, layer.key_norm, x, first),
                                by_head(layer, layer.value, x), counts, layer.causal, mask});
  return {next, merged(layer, attended)};
}

}  // namespace

MultiHeadAttention MultiHeadAttention::init(const Array& key, std::int64_t features,
                                            std::int64_t heads, DType dtype) {
  if (features <= 0 || heads <= 0 || features % heads != 0)
    fail("MultiHeadAttention: {} features do not divide into {} heads", features, heads);
  const auto keys = random::split<4>(key);
  const auto projection = [&](int i) { return Linear::init(keys[i], features, features, dtype); };
  return {projection(0), projection(1), projection(2), projection(3), heads};
}

Array MultiHeadAttention::operator()(const Array& x, const std::optional<Array>& mask) const {
  return cross(x, x, mask);
}

Array MultiHeadAttention::cross(const Array& x, const Array& memory,
                                const std::optional<Array>& mask) const {
  const Array keys = placed_heads(*this, key, key_norm, memory, 0);
  // A causal mask puts the last query at the last key's place.
  const std::int64_t first = causal && x.ndim() >= 2 ? memory.shape(-2) - x.shape(-2) : 0;
  const Array queries = placed_heads(*this, query, query_norm, x, first);
  if (ir::take(x.shape(), x.ndim() - 2) != ir::take(memory.shape(), memory.ndim() - 2)) {
    fail("MultiHeadAttention: the input {} and the memory {} must have the same batch", type_of(x),
         type_of(memory));
  }
  return merged(*this, attention(queries, keys, by_head(*this, value, memory), {causal, mask}));
}

MultiHeadAttention::Cache MultiHeadAttention::empty_cache(std::int64_t batch,
                                                          std::int64_t capacity) const {
  const Sizes sizes(*this);
  const Shape shape{batch, sizes.shared_heads, capacity, sizes.depth};
  const auto empty = [&](const Linear& projection) {
    return zeros(shape, projection.scales.value_or(projection.weight).dtype());
  };
  return {empty(key), empty(value), zeros({}, i32)};
}

std::pair<MultiHeadAttention::Cache, Array> MultiHeadAttention::operator()(
    const Cache& cache, const Array& x, const std::optional<Array>& mask) const {
  return continued(*this, cache, x, std::nullopt, mask);
}

std::pair<MultiHeadAttention::Cache, Array> MultiHeadAttention::extend(const Cache& cache,
                                                                       const Array& x,
                                                                       const Array& counts) const {
  return continued(*this, cache, x, counts, std::nullopt);
}

}  // namespace systole::nn
