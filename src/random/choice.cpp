// Choosing among integers, categories and the entries of an array.
#include "array/arguments.hpp"
#include "array/places.hpp"
#include "random/draw.hpp"
#include "systole/creation.hpp"
#include "systole/cumulative.hpp"
#include "systole/indexing.hpp"
#include "systole/manipulation.hpp"
#include "systole/reduction.hpp"
#include "systole/sorting.hpp"

namespace systole::random {
namespace {

using namespace detail;

/// An integer of any width and sign, as the pair (is not negative, its bits), which sorts as it
/// does.
std::pair<bool, std::uint64_t> ordered(const Access::Number& number) {
  return {number.dtype == u64 || number.integer >= 0, static_cast<std::uint64_t>(number.integer)};
}

/// The nearest integers of another dtype.
Array saturated(const Array& x, DType dtype) {
  const IntegerInfo from = iinfo(x.dtype());
  const IntegerInfo to = iinfo(dtype);
  return astype(clip(x, std::max(from.min, to.min), std::min(from.max, to.max)), dtype);
}

/// `high` - 1 in `dtype`, which `high` itself need not fit.
Array last_below(const Operand& high, DType dtype) {
  if (const Array* bound = Access::array(high)) {
    const Array inside = saturated(*bound, dtype);
    Array last = maximum(inside, iinfo(dtype).min + 1) - 1;
    if (iinfo(bound->dtype()).max <= iinfo(dtype).max) return last;
    return choose(*bound > iinfo(dtype).max, inside, last);
  }
  const auto [not_negative, bits] = ordered(Access::number(high));
  if (not_negative && bits > 0) return as_array("random::randint", bits - 1, dtype);
  return as_array("random::randint", std::max(Access::number(high).integer, INT64_MIN + 1) - 1,
                  dtype);
}

void require_count(std::string_view operation, std::int64_t count) {
  if (count < 0 || count > INT32_MAX)
    fail("{}: needs from 0 to 2^31 - 1 entries, got {}", operation, count);
}

Array weighted_choice(const Array& key, const Array& weights, const Shape& shape, bool replace) {
  const DType dtype = weights.dtype();
  if (!replace) {
    // The greatest entries under Gumbel noise are a draw without replacement (Vieira, 2014).
    const Array scores = gumbel(key, weights.shape(), dtype) + log(weights);
    return reshape(top_k(scores, ir::Type{i32, shape}.size()).indices, shape);
  }
  // Sums that are taken in parallel can round upwards at a weight of 0, which must not be drawn.
  const Array edges = cumulative_max(choose(weights > 0, cumulative_sum(weights), 0));
  return searchsorted(edges, edges[-1] * (1 - unit_uniform(key, shape, dtype)));
}

}  // namespace

Array randint(const Array& key, const Shape& shape, const Operand& low, const Operand& high,
              DType dtype) {
  Draw draw("random::randint", key, shape);
  if (!ir::is_integer(dtype)) fail("random::randint: needs an integer dtype, got {}", dtype);
  for (const auto& [name, bound] : {std::pair("low", low), std::pair("high", high)}) {
    if (const Array* array = Access::array(bound)) {
      require_integers("random::randint", name, *array);
      draw.widen(name, *array, array->shape());
    } else if (ir::is_inexact(Access::number(bound).dtype)) {
      fail("random::randint: {} must be an integer, got the float {}", name,
           Access::number(bound).real);
    }
  }
  if (number_of(low) && number_of(high) &&
      ordered(Access::number(low)) >= ordered(Access::number(high))) {
    fail("random::randint: needs low < high, got {} and {}", Access::number(low).real,
         Access::number(high).real);
  }
  const Array first = saturated(as_array("random::randint", low, dtype), dtype);
  const Array last = maximum(first, last_below(high, dtype));

  // Two words are drawn and taken modulo the span together, which leaves little bias. The span of
  // a whole word wraps to 0.
  const DType word = itemsize(dtype) == 8 ? u64 : u32;
  const Array span = astype(last, word) - astype(first, word) + 1;
  const Array weight = square((std::uint64_t{1} << (ir::bit_width(word) / 2)) % span) % span;
  const auto [for_upper, for_lower] = random::split(key);
  const Array lower = bits(for_lower, draw.shape(), word);
  const Array offset = (bits(for_upper, draw.shape(), word) % span * weight + lower % span) % span;
  return astype(choose(span == 0, lower, offset) + astype(first, word), dtype);
}

Array bernoulli(const Array& key, const Operand& p, const Shape& shape) {
  Draw draw("random::bernoulli", key, shape);
  const DType dtype = float_dtype("random::bernoulli", std::nullopt, {p});
  // A bool has no NaN, so an array is only checked for its shape.
  draw.parameter("p", p, kProbability, dtype);
  return unit_uniform(key, draw.shape(), dtype) < p;
}

Array rademacher(const Array& key, const Shape& shape, DType dtype) {
  require_key("random::rademacher", key, shape);
  if (dtype == boolean || ir::is_unsigned(dtype))
    fail("random::rademacher: needs a dtype that holds -1, got {}", dtype);
  return choose(unit_uniform(key, shape, f32) < 0.5, ones({}, dtype), -1);
}

Array categorical(const Array& key, const Array& logits, int axis, const Shape& shape) {
  Draw draw("random::categorical", key, shape);
  const std::int64_t along = resolve_axis("random::categorical", axis, logits);
  const DType dtype = float_dtype("random::categorical", std::nullopt, {logits});
  if (logits.shape(axis) == 0)
    fail("random::categorical: axis {} of {} has no category to draw", axis, type_of(logits));
  Shape whole = logits.shape();
  whole.erase(whole.begin() + along);
  draw.widen("the logits without their axis of categories", logits, whole);
  whole = draw.shape();
  const int from_end = static_cast<int>(along) - logits.ndim();
  whole.insert(whole.end() + (from_end + 1), logits.shape(axis));
  return argmax(gumbel(key, whole, dtype) + logits, from_end);
}

Array permutation(const Array& key, std::int64_t count) {
  require_key("random::permutation", key, {});
  require_count("random::permutation", count);
  // Stable sorts by random words, until two entries have a chance of count^-3 to tie in all.
  const double words =
      3 * std::log(std::max<double>(1, static_cast<double>(count))) / std::log(double{UINT32_MAX});
  Array order = arange(count, i32);
  Array rest = key;
  for (int round = 0; round < words; ++round) {
    const auto [next, now] = random::split(rest);
    order = order[argsort(bits(now, {count}))];
    rest = next;
  }
  return order;
}

Array permutation(const Array& key, const Array& x, int axis) {
  resolve_axis("random::permutation", axis, x);
  return take_clamped(x, permutation(key, x.shape(axis)), axis);
}

Array choice(const Array& key, std::int64_t count, const Shape& shape,
             const ChoiceOptions& options) {
  require_key("random::choice", key, shape);
  require_count("random::choice", count);
  if (options.p && options.p->shape() != Shape{count}) {
    fail("random::choice: p must be a vector with a weight for each of the {} entries, got {}",
         count, type_of(*options.p));
  }
  const std::int64_t draws = ir::Type{i32, shape}.size();
  if (draws == 0) return zeros(shape, i32);
  if (count == 0) fail("random::choice: there is no entry to draw");
  if (!options.replace && draws > count)
    fail("random::choice: without replacement, {} entries cannot give {} draws", count, draws);
  if (options.p) {
    const DType dtype = accumulator(float_dtype("random::choice", std::nullopt, {*options.p}));
    const Array weights = stop_gradient(astype(*options.p, dtype));
    return weighted_choice(key, choose(weights > 0, weights, 0), shape, options.replace);
  }
  if (options.replace) return randint(key, shape, 0, count);
  return reshape(slice_in_dim(permutation(key, count), 0, draws), shape);
}

Array choice(const Array& key, const Array& x, const Shape& shape, const ChoiceOptions& options) {
  resolve_axis("random::choice", options.axis, x);
  return take_clamped(x, choice(key, x.shape(options.axis), shape, options), options.axis);
}

}  // namespace systole::random
