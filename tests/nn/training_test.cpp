#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using X = const Array&;
using Batch = std::pair<Array, Array>;

Array squared_error(const nn::Linear& layer, const Batch& batch) {
  return mean(square(tanh(layer(batch.first)) - batch.second));
}

TEST(AccumulateGradients, GivesWhatTheWholeBatchDoes) {
  const nn::Linear layer{noise({3, 2}, 1), noise({2}, 2)};
  const Batch batch{noise({12, 3}, 3), noise({12, 2}, 4)};
  EXPECT_TRUE(agree(jit(accumulate_gradients(squared_error, 4))(layer, batch),
                    value_and_grad(squared_error)(layer, batch), 1e-14));
  EXPECT_ERROR("divides into 5 parts; the batch's field `0` is f64[12,3]",
               accumulate_gradients(squared_error, 5)(layer, batch));
}

TEST(AccumulateGradients, PassesMoreArgumentsWholeAndStacksWhatElseIsReturned) {
  const auto loss = [](X weight, X rows, X factor) {
    return std::pair(factor * mean(weight * rows), rows);
  };
  const auto [value, gradient] =
      accumulate_gradients(loss, 2)(array(1.0F), arange(6, f32), array(2.0F));
  EXPECT_TRUE(is(value.first, "f32[]", {5}, 1e-7));
  EXPECT_TRUE(is(value.second, "f32[2,3]", {0, 2, 4, 1, 3, 5}));
  EXPECT_TRUE(is(gradient, "f32[]", {5}, 1e-7));
}

TEST(AccumulateGradients, AddsNarrowGradientsInF32) {
  // In bf16, 256 + 1 is 256.
  const auto loss = [](X weight, X rows) { return mean(weight * rows); };
  EXPECT_TRUE(is(accumulate_gradients(loss, 1024)(ones({}, bf16), ones({1024}, bf16)).second,
                 "bf16[]", {1}));
}

TEST(MixedPrecision, ComputesInBf16AndKeepsTheWeightsF32) {
  const auto product =
      mixed_precision([](X weight, X x, X count) { return std::pair(matmul(x, weight), count); });
  const Array weight = array({{1.001F}}), x = array({{3.0F}});
  const auto [y, count] = product(weight, x, array(257));
  EXPECT_TRUE(is(y, "f32[1,1]", {3}));
  EXPECT_TRUE(is(count, "i32[]", {257}));
  EXPECT_TRUE(
      is(grad([&](X w) { return sum(product(w, x, array(0)).first); })(weight), "f32[1,1]", {3}));
}

TEST(MixedPrecision, NormalisationsKeepTheirStatisticsWide) {
  // The mean, 257, is no bf16.
  const Array x = astype(array({256, 258}), bf16);
  EXPECT_TRUE(is(nn::LayerNorm::init(2, bf16)(x), "bf16[2]", {-1, 1}));
}

TEST(CoarseProducts, AreOptIn) {
  const auto f = grad([](X x) { return sum(matmul(x, x)) + sum(conv(x[newaxis], x[newaxis])); });
  EXPECT_EQ(to_stablehlo(f, ones({2, 2})).find("DEFAULT"), std::string::npos);
  const std::string coarse = to_stablehlo(jit(f, {.coarse_products = true}), ones({2, 2}));
  EXPECT_EQ(coarse.find("HIGHEST"), std::string::npos);
  EXPECT_TRUE(is(jit(f, {.coarse_products = true})(ones({2, 2})), "f32[2,2]", {8, 8, 8, 8}));
}

TEST(AdamW, DecaysOnlyWhatItIsToldTo) {
  const optim::AdamW adam{
      .learning_rate = 0.5, .weight_decay = 1, .decays = [](const std::string& path, const Shape&) {
        return path == "weight";
      }};
  const nn::Linear layer{ones({1, 1}), ones({1})};
  const nn::Linear next = adam.update(layer, tree::map(zeros_like, layer), adam.init(layer)).first;
  EXPECT_TRUE(agree(next, {full({1, 1}, 0.5), ones({1})}));
}

TEST(Layers, AConvolutionsOptionsAreStaticValues) {
  const auto apply = jit([](const nn::Conv& layer, X x) { return layer(x); });
  const auto layer = [](const Padding& padding) {
    return nn::Conv::init(random::key(0), 1, 2, {3}, {.padding = padding});
  };
  EXPECT_EQ(type_name(apply(layer(0), ones({1, 5, 1}))), "f32[1,3,2]");
  EXPECT_EQ(type_name(apply(layer(Padding::same()), ones({1, 5, 1}))), "f32[1,5,2]");
  EXPECT_EQ(tree::paths(layer(0)), (std::vector<std::string>{"weight", "bias"}));
}

TEST(Layers, WrongShapesAreNamed) {
  const Array key = random::key(0);
  EXPECT_ERROR("must match f32[4], got f32[2,3]", nn::LayerNorm::init(4)(zeros({2, 3})));
  EXPECT_ERROR("must match f32[4], got f32[]", nn::RMSNorm::init(4)(zeros({})));
  const auto norm = nn::BatchNorm::init(4);
  EXPECT_ERROR("two or more values of each feature", norm(norm.initial_state(), zeros({1, 4})));
  EXPECT_ERROR("start from zero_state(2)", nn::GRU::init(key, 3, 4)(zeros({4}), zeros({5, 2, 3})));
  EXPECT_ERROR("do not divide into 2 groups", nn::Conv::init(key, 3, 4, {3}, {.groups = 2}));
}

TEST(Trees, AVariantIsTheTreeThatItHolds) {
  using Either = std::variant<nn::Embedding, nn::RMSNorm>;
  const auto which =
      jit([](const std::pair<Either, Array>& tree) { return tree.second + tree.first.index(); });
  const std::pair<Either, Array> first{nn::Embedding{ones({2})}, array(0)},
      second{nn::RMSNorm{ones({2})}, array(0)};
  EXPECT_EQ(tree::paths(first), (std::vector<std::string>{"0.weight", "1"}));
  EXPECT_TRUE(is(which(first), "i32[]", {0}));
  EXPECT_TRUE(is(which(second), "i32[]", {1}));
}

}  // namespace
}  // namespace systole::testing
