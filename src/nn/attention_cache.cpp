// Attention to a key-value cache. A plain cache is treated as one whose rows are a page each.
#include <bit>
#include <cmath>
#include <limits>

#include "array/elementwise.hpp"
#include "array/fuse.hpp"
#include "array/places.hpp"
#include "nn/attention.hpp"
#include "nn/operands.hpp"
#include "systole/contraction.hpp"
#include "systole/control_flow.hpp"
#include "systole/creation.hpp"
#include "systole/custom.hpp"
#include "systole/debug.hpp"
#include "systole/reduction.hpp"

namespace systole::detail {
namespace {

using KeyValueCache = nn::MultiHeadAttention::Cache;

std::int64_t page_size_of(const KeyValueCache& cache) { return cache.keys.shape(2); }

std::int64_t capacity_of(const KeyValueCache& cache) {
  return page_size_of(cache) * (cache.pages ? cache.pages->shape(1) : 1);
}

Array counts_of(const Extension& more) {
  return more.counts ? astype(*more.counts, i32)
                     : full({more.keys.shape(0)}, more.keys.shape(1), i32);
}

void check_room(const KeyValueCache& cache, const Extension& more) {
  const std::int64_t steps = more.keys.shape(1), capacity = capacity_of(cache);
  const Operand counts = more.counts ? Operand(*more.counts) : steps;
  if (more.counts) {
    debug::check(in_range(*more.counts, steps + 1),
                 fmt::format("MultiHeadAttention: a count is not from 0 to {}", steps));
  }
  debug::check((cache.length >= 0) & (cache.length + counts <= capacity),
               fmt::format("MultiHeadAttention: the cache is full at {} positions; make it with a "
                           "greater capacity",
                           capacity));
  if (cache.pages) {
    debug::check(
        in_range(*cache.pages, cache.keys.shape(0)),
        fmt::format("MultiHeadAttention: a page is not among the cache's {}", cache.keys.shape(0)));
  }
}

/// [batch or 1, steps]
Array new_positions(const KeyValueCache& cache, const Extension& more) {
  return reshape(cache.length, {-1, 1}) + arange(more.keys.shape(1));
}

/// Its length stays as it was.
KeyValueCache written(KeyValueCache cache, const Extension& more) {
  const std::int64_t batch = more.keys.shape(0), size = page_size_of(cache);
  const auto write = [&](const Array& stored, const Array& given) {
    const Array fresh = astype(given, stored.dtype());
    if (cache.length.size() == 1 && !cache.pages && !more.counts) {
      return dynamic_update_slice(stored, swapaxes(fresh, 1, 2),
                                  {0, 0, reshape(cache.length, {}), 0});
    }
    const Array positions = broadcast_to(new_positions(cache, more), {batch, fresh.shape(1)});
    const Array pages = cache.pages
                            ? take_clamped_along(*cache.pages, floor_divide(positions, size), 1)
                            : expand_dims(arange(batch), 1);
    const Array is_real = arange(fresh.shape(1)) < expand_dims(counts_of(more), 1);
    // An update skips a page that is out of range.
    return stored.at({choose(is_real, pages, stored.shape(0)), slice(), positions % size})
        .set(fresh);
  };
  cache.keys = write(cache.keys, more.keys);
  cache.values = write(cache.values, more.values);
  return cache;
}

/// Consecutive positions of every row.
struct CacheStretch {
  Array keys, values;  // [batch, heads, positions, depth]
  Array positions;
};

/// `count` is a multiple of the size of any pages. The stretch begins before `first` if it would
/// otherwise end beyond the cache. From a row's `ends` on, a page may hold anything, such as an
/// earlier row's NaN, so those values become zero.
CacheStretch stretch_of(const KeyValueCache& cache, const Array& ends, const Array& first,
                        std::int64_t count) {
  const Array start = minimum(first, capacity_of(cache) - count);
  const auto read = [&](const Array& stored) {
    const std::int64_t heads = stored.shape(1), size = stored.shape(2), depth = stored.shape(3);
    if (!cache.pages)
      return dynamic_slice(stored, {0, 0, start, 0}, {stored.shape(0), heads, count, depth});
    const std::int64_t batch = cache.pages->shape(0);
    const Array pages =
        dynamic_slice(*cache.pages, {0, floor_divide(start, size)}, {batch, count / size});
    return reshape(swapaxes(take_clamped(stored, pages), 1, 2), {batch, heads, count, depth});
  };
  const Array positions = start + arange(count);
  if (!cache.pages) return {read(cache.keys), read(cache.values), positions};
  const Array is_held = expand_dims(positions, 1) < reshape(ends, {-1, 1, 1, 1});
  return {read(cache.keys), choose(is_held, read(cache.values), 0), positions};
}

/// How many positions to read at once. A GPU's host waits for each trip of a loop, so there a trip
/// should move enough memory to take as long.
std::int64_t stretch_size(const KeyValueCache& cache, const Array& queries) {
  constexpr std::int64_t kFewest = 256, kBytes = std::int64_t{1} << 25;
  const std::int64_t stored = 2 * cache.keys.shape(1) * cache.keys.shape(3) *
                              static_cast<std::int64_t>(itemsize(cache.keys.dtype()));
  const std::int64_t each = queries.shape(0) * (stored + 4 * queries.shape(1) * queries.shape(2));
  const std::int64_t wanted = traced_backend().is_bound_by_cache
                                  ? kFewest
                                  : std::max(kFewest, kBytes / std::max<std::int64_t>(each, 1));
  const std::int64_t unit = cache.pages ? page_size_of(cache) : kFewest;
  return std::min(capacity_of(cache), (wanted + unit - 1) / unit * unit);
}

/// Reads only as many stretches as the longest row holds, and joins their softmaxes as it goes.
/// `queries` and the result are [batch, heads, steps, depth].
Array attend_by_stretches(const KeyValueCache& cache, const Array& queries, const Array& ends,
                          const Array& last, std::int64_t size) {
  const std::int64_t batch = queries.shape(0), shared = cache.keys.shape(1);
  const Shape grouped{batch, shared, queries.shape(1) / shared, queries.shape(2), queries.shape(3)};
  const DType wide = result_type(result_type(queries.dtype(), cache.keys.dtype()), f32);
  const double scale = 1 / std::sqrt(queries.shape(3));
  const auto add_stretch = [&](const Array& index, const Arrays& so_far) {
    const Array first = index * size;
    const auto [keys, values, positions] = stretch_of(cache, ends, first, size);
    const Array scores =
        choose((positions >= first) & (positions <= expand_dims(last, 1)),
               astype(einsum("bhgqd,bhkd->bhgqk", reshape(queries, grouped), keys), wide) * scale,
               -std::numeric_limits<double>::infinity());
    const Array greatest = stop_gradient(maximum(so_far[0], max(scores, -1, true)));
    const Array weights = exp(scores - greatest), kept = exp(so_far[0] - greatest);
    return Arrays{
        greatest, kept * so_far[1] + sum(weights, -1, true),
        kept * so_far[2] + einsum("bhgqk,bhkd->bhgqd", astype(weights, values.dtype()), values)};
  };
  const Shape one_each = with_last(grouped, 1, {1});
  const Arrays sums = systole::fori_loop(
      0, floor_divide(clip(max(ends), 1, capacity_of(cache)) + (size - 1), size), add_stretch,
      Arrays{full(one_each, finfo(wide).min, wide), zeros(one_each, wide), zeros(grouped, wide)});
  return astype(reshape(sums[2] / sums[1], queries.shape()),
                result_type(queries.dtype(), cache.keys.dtype()));
}

/// (the attended values, the cache's keys, its values)
Arrays extend_plainly(const KeyValueCache& before, const Extension& more) {
  const KeyValueCache cache = written(before, more);
  const Array queries = swapaxes(more.queries, 1, 2), ends = cache.length + counts_of(more);
  const Array held = expand_dims(maximum(ends, 1) - 1, 1);
  const Array last = (more.causal ? minimum(new_positions(cache, more), held)
                                  : held)[{slice(), newaxis, slice(), newaxis}];
  const std::int64_t capacity = capacity_of(cache), size = stretch_size(cache, queries);
  Array out;
  if (size < capacity && !more.mask && queries.size() > 0) {
    out = attend_by_stretches(cache, queries, ends, last, size);
  } else {
    const CacheStretch all = stretch_of(cache, ends, array(0), capacity);
    out = attend_by_head(queries, all.keys, all.values, {.mask = more.mask}, last);
  }
  out = swapaxes(out, 1, 2);
  if (more.counts) {
    const Array is_real = arange(out.shape(1)) < expand_dims(*more.counts, 1);
    out = choose(is_real[{ellipsis, newaxis, newaxis}], out, 0);
  }
  return {out, cache.keys, cache.values};
}

std::optional<Arrays> extend_by_kernel(const KeyValueCache& cache, const Extension& more) {
  const DType dtype = result_type(more.queries.dtype(), cache.keys.dtype());
  if (!more.causal || more.mask || (dtype != f32 && dtype != bf16) ||
      cache.values.dtype() != cache.keys.dtype())
    return std::nullopt;
  const auto definition = [&](const Arrays& v) {
    const KeyValueCache own{v[3], v[4], v[5], cache.pages ? std::optional(v[7]) : std::nullopt};
    Arrays results = extend_plainly(own, {astype(v[0], dtype), v[1], v[2], v[6], true, {}});
    results[0] = astype(results[0], f32);
    return results;
  };
  const std::int64_t batch = more.keys.shape(0);
  auto results = by_kernel(
      "MultiHeadAttention", ir::Layer::cached_attention, definition,
      {astype(more.queries, f32), astype(more.keys, f32), astype(more.values, f32), cache.keys,
       cache.values, broadcast_to(astype(cache.length, i32), {batch}), counts_of(more),
       cache.pages ? astype(*cache.pages, i32) : expand_dims(arange(batch), 1)},
      {std::bit_cast<std::int64_t>(1 / std::sqrt(more.queries.shape(3)))});
  if (results) results->front() = astype(results->front(), dtype);
  return results;
}

}  // namespace

std::pair<KeyValueCache, Array> attend_with_cache(const KeyValueCache& cache,
                                                  const Extension& more) {
  check_room(cache, more);
  const std::optional<Arrays> fused = extend_by_kernel(cache, more);
  const Arrays results = fused ? *fused : extend_plainly(cache, more);
  const Array length = more.counts ? cache.length + astype(*more.counts, cache.length.dtype())
                                   : cache.length + more.keys.shape(1);
  return {{results[1], results[2], length, cache.pages}, results[0]};
}

}  // namespace systole::detail
