// Each way through a cache, against attention to the whole sequence in f64.
#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using Attending = nn::MultiHeadAttention;

/// Six heads of queries share two of keys. The depth is no multiple of a vector.
Attending grouped_decoder() {
  const auto linear = [](const Shape& shape, int seed) {
    return nn::Linear{noise(shape, seed) - 0.55, std::nullopt};
  };
  return {linear({8, 120}, 1), linear({8, 40}, 2), linear({8, 40}, 3), linear({120, 8}, 4), 6, true,
          nn::Rotary{}};
}

/// Reads the rows of `x` in pieces of these counts, and compares each real position's result.
void expect_as_whole(const Attending& layer, Attending::Cache cache, const JitOptions& options,
                     double tolerance) {
  const std::vector<std::vector<int>> pieces{
      {300, 0, 7}, {1, 1, 0}, {300, 3, 250}, {1, 0, 1}, {2, 9, 1}};
  const Array x = 4 * noise({3, 1000, 8}, 5) - 2, whole = grouped_decoder()(x);
  const auto extend = jit([&](const Attending::Cache& now, const Array& more,
                              const Array& counts) { return layer.extend(now, more, counts); },
                          options);
  for (const std::vector<int>& counts : pieces) {
    const Array steps = arange(std::ranges::max(counts)), rows = expand_dims(arange(3), 1);
    const Array places = reshape(cache.length, {-1, 1}) + steps;
    const Array is_real = (steps < expand_dims(array(counts), 1))[{ellipsis, newaxis}];
    const Array more = astype(where(is_real, x[{rows, places}], kNaN), layer.query.weight.dtype());
    const Array expected = where(is_real, whole[{rows, places}], 0);
    block_until_ready(expected);
    Array y;
    std::tie(cache, y) = extend(cache, more, array(counts));
    EXPECT_TRUE(agree(astype(y, f64), expected, tolerance)) << counts[0] << ' ' << counts[1];
  }
  EXPECT_TRUE(is(cache.length, "i32[3]", {604, 13, 259}));
}

TEST(AttentionCache, EachRowHasItsOwnLengthWithPagesOrWithout) {
  // In f32, an angle of 600 is off by 3e-5.
  for (const auto& [dtype, tolerance] : {std::pair(f64, 1e-12), {f32, 1e-4}, {bf16, 0.03}}) {
    const Attending layer = as(dtype, grouped_decoder());
    for (const bool has_kernels : {true, false}) {
      SCOPED_TRACE(std::string(to_string(dtype)) + (has_kernels ? ", kernels" : ""));
      const JitOptions options{.donate = {0}, .tuned_kernels = has_kernels};
      expect_as_whole(layer, layer.empty_cache(3, 700), options, tolerance);
      // The pool holds what earlier rows left.
      Attending::Cache paged = layer.empty_cache(40, 48);
      paged.keys = paged.keys + kNaN;
      paged.values = paged.values + kNaN;
      paged.pages = reshape(arange(39) * 7 % 40, {3, 13});
      expect_as_whole(layer, paged, options, tolerance);
    }
  }
}

TEST(AttentionCache, ALongOneIsReadAStretchAtATime) {
  const Attending layer = grouped_decoder();
  const Array x = 4 * noise({2, 600, 8}, 5) - 2;
  const auto cached = [&](const Array& all) {
    const auto cache = layer(layer.empty_cache(2, 100'000), slice_in_dim(all, 0, 599, 1)).first;
    return sum(sin(layer(cache, slice_in_dim(all, 599, 600, 1)).second));
  };
  const auto whole = [&](const Array& all) { return sum(sin(layer(all)[{slice(), -1}])); };
  EXPECT_NE(jit(cached).stablehlo(x).find("stablehlo.while"), std::string::npos);
  EXPECT_TRUE(agree(jit(cached)(x), whole(x), 1e-12));
}

TEST(AttentionCache, HasDerivativesAndBatches) {
  const auto cached = [](const Array& all, const Attending& layer) {
    const auto cache = layer(layer.empty_cache(1, 600), slice_in_dim(all, 0, 299, 1)).first;
    return sum(sin(layer(cache, slice_in_dim(all, 299, 300, 1)).second));
  };
  const auto whole = [](const Array& all, const Attending& layer) {
    return sum(sin(layer(all)[{slice(), -1}]));
  };
  const Array x = 4 * noise({2, 1, 300, 8}, 5) - 2;
  const auto slopes = [&](const auto& f, DType dtype) {
    const Attending layer = as(dtype, grouped_decoder());
    return as(f64,
              jit(vmap(grad([&](const Array& one) { return f(one, layer); })))(astype(x, dtype)));
  };
  EXPECT_TRUE(agree(slopes(cached, f64), slopes(whole, f64), 1e-12));
  EXPECT_TRUE(agree(slopes(cached, f32), slopes(whole, f64), 1e-4));
}

TEST(AttentionCache, WhatIsOutOfRangeIsAnError) {
  const Attending layer = as(f32, grouped_decoder());
  const Array x = zeros({1, 2, 8});
  const auto extend = jit([&](const Attending::Cache& cache, const Array& count) {
    return layer.extend(cache, x, count);
  });
  Attending::Cache cache = layer(layer.empty_cache(1, 3), x).first;
  EXPECT_ERROR("the cache is full at 3 positions", layer(cache, x));
  EXPECT_ERROR("the cache is full at 3 positions", extend(cache, array({2})));
  EXPECT_ERROR("a count is not from 0 to 2", extend(cache, array({-1})));
  EXPECT_ERROR("the counts must be an integer for each row", extend(cache, array(1)));
  cache.pages = array({0, 1}, {1, 2});
  EXPECT_ERROR("a page is not among the cache's 1", extend(cache, array({2})));
  EXPECT_ERROR("empty_cache(batch, at least length)", layer(layer.empty_cache(1, 1), x));
}

}  // namespace
}  // namespace systole::testing
