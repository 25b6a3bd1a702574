// Attention between projections, and its cache.
#include <limits>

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

/// [batch..., length, features] -> [batch..., heads, length, depth]. With a `first` place, the
/// layer's rotary positions count from there.
Array by_head(const MultiHeadAttention& layer, const Linear& projection, const Array& x,
              const std::optional<Operand>& first) {
  if (x.ndim() < 2)
    fail("MultiHeadAttention: the input must be [batch...,length,features], got {}", type_of(x));
  const std::int64_t depth = Sizes(layer).depth;
  const Array y = projection(x);
  Array heads =
      reshape(y, ir::join(ir::take(y.shape(), y.ndim() - 1), Shape{y.shape(-1) / depth, depth}));
  if (layer.rotary && first) heads = (*layer.rotary)(heads, arange(x.shape(-2)) + *first);
  return swapaxes(heads, -3, -2);
}

Array merged(const MultiHeadAttention& layer, const Array& heads) {
  const Array y = swapaxes(heads, -3, -2);
  return layer.output(
      reshape(y, ir::join(ir::take(y.shape(), y.ndim() - 2), Shape{y.shape(-2) * y.shape(-1)})));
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
  const Array keys = by_head(*this, key, memory, 0);
  // A causal mask puts the last query at the last key's place.
  const std::int64_t first = causal && x.ndim() >= 2 ? memory.shape(-2) - x.shape(-2) : 0;
  const Array queries = by_head(*this, query, x, first);
  if (ir::take(x.shape(), x.ndim() - 2) != ir::take(memory.shape(), memory.ndim() - 2)) {
    fail("MultiHeadAttention: the input {} and the memory {} must have the same batch", type_of(x),
         type_of(memory));
  }
  return merged(*this, attend_by_head(queries, keys, by_head(*this, value, memory, std::nullopt),
                                      {causal, mask}));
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
  const Sizes sizes(*this);
  if (x.ndim() != 3 || cache.keys.ndim() != 4 || cache.values.shape() != cache.keys.shape() ||
      cache.keys.shape() !=
          Shape{x.shape(0), sizes.shared_heads, cache.keys.shape(2), sizes.depth} ||
      x.shape(1) > cache.keys.shape(2)) {
    fail(
        "MultiHeadAttention: needs an input [batch,length,features] and a cache from "
        "empty_cache(batch, at least length), got {} and {}",
        type_of(x), type_of(cache.keys));
  }
  const auto extended = [&](const Array& stored, const Array& fresh) {
    return dynamic_update_slice(stored, astype(fresh, stored.dtype()), {0, 0, cache.length, 0});
  };
  const Cache next{extended(cache.keys, by_head(*this, key, x, cache.length)),
                   extended(cache.values, by_head(*this, value, x, std::nullopt)),
                   cache.length + x.shape(1)};
  const Array last = causal ? expand_dims(arange(x.shape(1)) + cache.length, 1) : next.length - 1;
  const Array attended = attend_by_head(by_head(*this, query, x, cache.length), next.keys,
                                        next.values, {.mask = mask}, last);
  return {next, where(next.length <= cache.keys.shape(2), merged(*this, attended),
                      std::numeric_limits<double>::quiet_NaN())};
}

}  // namespace systole::nn
