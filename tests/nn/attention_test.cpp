#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using X = const Array&;

/// Four heads of queries share two of keys.
nn::MultiHeadAttention decoder() {
  const auto linear = [](std::int64_t outputs, int seed) {
    return nn::Linear{noise({8, outputs}, seed) - 0.5, noise({outputs}, seed)};
  };
  return {linear(8, 1), linear(4, 2), linear(4, 3), linear(8, 4), 4, true, nn::Rotary{}};
}

TEST(Attention, ACacheGivesWhatTheWholeSequenceDoes) {
  const Array x = 4 * noise({2, 7, 8}, 5);
  const auto in_pieces = [](const nn::MultiHeadAttention& layer, X all) {
    const auto [cache, first] = layer(layer.empty_cache(2, 9), slice_in_dim(all, 0, 3, 1));
    const auto step = [&](const nn::MultiHeadAttention::Cache& now, X one) {
      return layer(now, expand_dims(one, 1));
    };
    const Array rest = scan(step, cache, swapaxes(slice_in_dim(all, 3, 7, 1), 0, 1)).second;
    return concat({first, swapaxes(squeeze(rest, 2), 0, 1)}, 1);
  };
  EXPECT_TRUE(agree(jit(in_pieces)(decoder(), x), decoder()(x), 1e-14));
}

TEST(Attention, TheLastQueriesAloneGiveWhatTheWholeSequenceDoes) {
  const Array x = 4 * noise({2, 7, 8}, 5);
  EXPECT_TRUE(agree(decoder().cross(slice_in_dim(x, 4, 7, 1), x),
                    slice_in_dim(decoder()(x), 4, 7, 1), 1e-14));
}

TEST(Attention, AQueryThatSeesNothingGivesZerosAndNoNaNGradient) {
  const Array mask = array({{true, true}, {false, false}, {false, true}});
  const auto f = [&](X q) {
    return nn::attention(q, ones({2, 1, 1}), array({2.0F, 6.0F}, {2, 1, 1}), {.mask = mask});
  };
  EXPECT_TRUE(is(f(ones({3, 1, 1})), "f32[3,1,1]", {4, 0, 6}));
  EXPECT_TRUE(is(grad([&](X q) { return sum(f(q)); })(ones({3, 1, 1})), "f32[3,1,1]", {0, 0, 0}));
}

TEST(Attention, ABiasHidesKeysOnlyIfItIsInfinite) {
  constexpr float kLowest = std::numeric_limits<float>::lowest();
  constexpr float kNever = -std::numeric_limits<float>::infinity();
  const Array bias = array({{kNever, kNever}, {kLowest, kLowest}, {kNever, kLowest}});
  const Array values = array({2.0F, 6.0F}, {2, 1, 1});
  const auto f = [&](X mask) {
    return nn::attention(zeros({3, 1, 1}), values, values, {.mask = mask});
  };
  EXPECT_TRUE(is(f(bias), "f32[3,1,1]", {0, 4, 6}));
  EXPECT_TRUE(
      is(grad([&](X mask) { return sum(f(mask)); })(bias), "f32[3,2]", {0, 0, -1, 1, 0, 0}));
}

TEST(Attention, AFutureKeysNaNReachesNoEarlierResultOrTangent) {
  const Array keys = array({0.0, kNaN}, {2, 1, 1}), values = array({2.0, 6.0}, {2, 1, 1});
  const auto f = [&](X q) { return nn::attention(q, keys, values, {.causal = true}); };
  const auto [y, tangent] = jvp(f, values, values);
  EXPECT_TRUE(is(y, "f64[2,1,1]", {2, kNaN}));
  EXPECT_TRUE(is(tangent, "f64[2,1,1]", {0, kNaN}));
}

TEST(Attention, AFutureKeysNaNReachesNoGradientOfALossThatLeavesItOut) {
  const Array keys = array({0.0, 1.0, kNaN}, {3, 1, 1}), values = array({2.0, 6.0, 1.0}, {3, 1, 1});
  const auto loss = [&](X q) {
    const Array y = reshape(nn::attention(q, keys, values, {.causal = true}), {3});
    return sum(where(arange(3) < 2, y, 0));
  };
  // The second result is 2 + 4 sigmoid(q).
  EXPECT_TRUE(is(grad(loss)(zeros({3, 1, 1}, f64)), "f64[3,1,1]", {0, 1, 0}, 1e-15));
}

TEST(Attention, TheLastCausalQuerySeesEveryKey) {
  const Array values = array({3.0F, 5.0F, 10.0F}, {3, 1, 1});
  EXPECT_TRUE(is(nn::attention(zeros({2, 1, 1}), values, values, {.causal = true}), "f32[2,1,1]",
                 {4, 6}, 1e-7));
}

TEST(Attention, WrongShapesAreNamed) {
  const Array q = zeros({2, 3, 4});
  EXPECT_ERROR("got f32[2,3,4], f32[2,3,5] and f32[2,3,4]", nn::attention(q, zeros({2, 3, 5}), q));
  EXPECT_ERROR("3 heads must be a positive multiple of the keys' 2",
               nn::attention(q, zeros({2, 2, 4}), zeros({2, 2, 4})));
  EXPECT_ERROR("broadcast to [3,2,2], got f32[5]", nn::attention(q, q, q, {.mask = zeros({5})}));
  EXPECT_ERROR("10 features do not divide into 3 heads",
               nn::MultiHeadAttention::init(random::key(0), 10, 3));
  EXPECT_ERROR("of an even depth, got f32[2,1,3]", nn::Rotary{}(zeros({2, 1, 3}), arange(2)));
  EXPECT_ERROR("a position for each place", nn::Rotary{}(q, arange(3)));
}

}  // namespace
}  // namespace systole::testing
