#include "nn/attention.hpp"

#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

#include "array/arguments.hpp"
#include "array/fuse.hpp"
#include "nn/operands.hpp"
#include "systole/creation.hpp"
#include "systole/indexing.hpp"

namespace systole {
namespace {

using namespace detail;

bool broadcasts_to(const Shape& shape, const Shape& whole) {
  const auto fits = [](std::int64_t own, std::int64_t wanted) { return own == 1 || own == wanted; };
  return shape.size() <= whole.size() &&
         std::equal(shape.rbegin(), shape.rend(), whole.rbegin(), fits);
}

double scale_of(const nn::AttentionOptions& options, const Array& queries) {
  return options.scale.value_or(1 / std::sqrt(std::max<std::int64_t>(queries.shape(-1), 1)));
}

Array turned(const Array& x) { return swapaxes(x, -3, -2); }

/// Attention in primitives, for any platform.
Array attend_plainly(const Array& queries, const Array& keys, const Array& values,
                     const nn::AttentionOptions& options, const std::optional<Array>& last) {
  const Arrays v = as_common_floats({queries, keys, values});
  require_real("attention", v[0].dtype());
  const std::int64_t rows = queries.shape(-2), columns = keys.shape(-2);
  const ir::Type scores{v[0].dtype(), with_last(queries.shape(), 1, {columns})};
  const auto& mask = options.mask;
  if (mask && (!broadcasts_to(mask->shape(), scores.shape) ||
               (mask->dtype() != boolean && !ir::is_float(mask->dtype())))) {
    fail("attention: the mask must be booleans or floats that broadcast to {}, got {}",
         ir::to_string(scores.shape), type_of(*mask));
  }
  const Heads heads{v[0], v[1], v[2], scale_of(options, queries)};
  const Sight sight{.mask = mask,
                    .last = options.causal ? expand_dims(arange(rows), 1) + (columns - rows) : last,
                    .may_be_blind = mask || (options.causal && rows > columns),
                    .is_causal = options.causal};
  // Up to this length the scores take little more room than a layer's other values.
  constexpr std::int64_t kShortLength = 1024;
  BlockSize size;
  if (std::min(rows, columns) <= kShortLength || std::cmp_less_equal(scores.bytes(), size.bytes))
    return attend_at_once(heads, sight);
  if (traced_backend().is_bound_by_cache) size.bytes = 0;
  return attend_in_blocks(heads, sight, size);
}

Array slowed(const Array& rates, const nn::Rotary::Scaling& scaling) {
  const auto& [factor, low, high, length] = scaling;
  if (!(factor > 0 && low < high && length > 0))
    fail("Rotary: scaling needs a positive factor and length, and low_turns below high_turns");
  const Array turns = rates * (static_cast<double>(length) / (2 * std::numbers::pi));
  const Array kept = clip((turns - low) / (high - low), 0, 1);
  return (1 - kept) * rates / factor + kept * rates;
}

}  // namespace

Array detail::attend_by_head(const Array& queries, const Array& keys, const Array& values,
                             const nn::AttentionOptions& options,
                             const std::optional<Array>& last) {
  const auto suits = [](const Array& x) { return x.size() > 0 && ir::is_float(x.dtype()); };
  if (options.mask || last || !suits(queries) || !suits(keys) || !suits(values))
    return attend_plainly(queries, keys, values, options, last);

  // The kernel takes heads as projections make them, so these transpositions undo the caller's.
  const auto by_place = [](const Array& x) {
    return reshape(turned(x), {-1, x.shape(-2), x.shape(-3), x.shape(-1)});
  };
  const auto definition = [&](const Arrays& v) {
    return Arrays{turned(attend_plainly(turned(v[0]), turned(v[1]), turned(v[2]), options, {}))};
  };
  const ir::Dims settings{options.causal, std::bit_cast<std::int64_t>(scale_of(options, queries))};
  const auto out = by_kernel("attention", ir::Layer::attention, definition,
                             {by_place(queries), by_place(keys), by_place(values)}, settings);
  if (!out) return attend_plainly(queries, keys, values, options, {});
  const Array& attended = out->front();
  return turned(reshape(attended, with_last(queries.shape(), 3, ir::drop(attended.shape(), 1))));
}

Array nn::attention(const Array& queries, const Array& keys, const Array& values,
                    const AttentionOptions& options) {
  const auto batch = [](const Array& x) { return with_last(x.shape(), 3, {}); };
  if (queries.ndim() < 3 || keys.ndim() < 3 || values.ndim() < 3 || batch(queries) != batch(keys) ||
      with_last(keys.shape(), 1, {}) != with_last(values.shape(), 1, {}) ||
      queries.shape(-1) != keys.shape(-1)) {
    fail(
        "attention: needs queries and keys [batch...,length,heads,depth] of one batch and depth, "
        "and "
        "a value for each key; got {}, {} and {}",
        type_of(queries), type_of(keys), type_of(values));
  }
  if (queries.shape(-2) == 0 || keys.shape(-2) == 0 || queries.shape(-2) % keys.shape(-2) != 0) {
    fail("attention: the queries' {} heads must be a positive multiple of the keys' {}",
         queries.shape(-2), keys.shape(-2));
  }
  return turned(attend_by_head(turned(queries), turned(keys), turned(values), options));
}

Array nn::Rotary::operator()(const Array& x, const Array& positions) const {
  if (x.ndim() < 3 || x.shape(-1) % 2 != 0 || !ir::is_float(x.dtype()))
    fail("Rotary: needs floats [batch...,length,heads,depth] of an even depth, got {}", type_of(x));
  if (!broadcasts_to(positions.shape(), with_last(x.shape(), 2, {})))
    fail("Rotary: needs a position for each place of {}, got {}", type_of(x), type_of(positions));
  if (!(base > 0)) fail("Rotary: the base must be positive, got {}", base);
  const std::int64_t pairs = x.shape(-1) / 2;
  const Array wide = widened(x);
  Array rates = pow(base, -arange(pairs, wide.dtype()) / pairs);
  if (scaling) rates = slowed(rates, *scaling);
  const Array angles = astype(positions, wide.dtype())[{ellipsis, newaxis, newaxis}] * rates;
  const int axis = interleaved ? -1 : -2;
  const Arrays parts = unstack(
      reshape(wide, with_last(x.shape(), 1, interleaved ? Shape{pairs, 2} : Shape{2, pairs})),
      axis);
  const Array cosine = cos(angles), sine = sin(angles);
  const Array rotated =
      stack({parts[0] * cosine - parts[1] * sine, parts[0] * sine + parts[1] * cosine}, axis);
  return astype(reshape(rotated, x.shape()), x.dtype());
}

}  // namespace systole
