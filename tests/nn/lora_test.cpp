#include "support/arrays.hpp"

namespace systole::testing {
namespace {

struct TwoLayers {
  Array offset;
  nn::Linear hidden;
  std::vector<nn::Linear> outputs;
  SYSTOLE_FIELDS(offset, hidden, outputs)

  static TwoLayers init() {
    return {noise({24}, 1, f32),
            nn::Linear::init(random::key(0), 24, 40),
            {nn::Linear::init(random::key(1), 40, 3)}};
  }
  Array operator()(const Array& x) const { return outputs[0](tanh(hidden(x + offset))); }
};

nn::Adapters trained(const TwoLayers& model) {
  nn::Adapters adapters = nn::init_adapters(random::key(2), model, {.rank = 2, .alpha = 3});
  for (auto& [path, adapter] : adapters) adapter.b = noise(adapter.b.shape(), 3, f32) - 0.5;
  return adapters;
}

TEST(Lora, NewAdaptersAreNamedByTheirLayersAndChangeNothing) {
  const TwoLayers model = TwoLayers::init();
  const nn::Adapters adapters = nn::init_adapters(random::key(2), model);
  EXPECT_EQ(tree::paths(adapters),
            (std::vector<std::string>{"hidden.a", "hidden.b", "outputs.0.a", "outputs.0.b"}));
  EXPECT_EQ(type_name(adapters.at("hidden").a), "f32[24,8]");
  EXPECT_EQ(adapters.at("hidden").scale, 2);
  const Array x = noise({5, 24}, 4, f32);
  EXPECT_TRUE(agree(nn::with_adapters(model, adapters)(x), model(x), kRounding));
  EXPECT_EQ(nn::init_adapters(random::key(2), model, {.targets = {"0"}}).begin()->first,
            "outputs.0");
}

TEST(Lora, AnAdapterActsAsItsProductAddedToTheWeight) {
  const TwoLayers model = TwoLayers::init();
  const Array x = noise({2, 20, 24}, 4, f32);
  const auto by_hand = [&](const nn::Adapters& adapters, TwoLayers own) {
    own.hidden.weight += 1.5 * matmul(adapters.at("hidden").a, adapters.at("hidden").b);
    own.outputs[0].weight += 1.5 * matmul(adapters.at("outputs.0").a, adapters.at("outputs.0").b);
    return sum(sin(own(x)));
  };
  const auto attached = [&](const nn::Adapters& adapters, const TwoLayers& own) {
    return sum(sin(nn::with_adapters(own, adapters)(x)));
  };
  const nn::Adapters adapters = trained(model);
  EXPECT_TRUE(agree(jit(value_and_grad(attached))(adapters, model),
                    jit(value_and_grad(by_hand))(adapters, model), 1e-5));
  EXPECT_TRUE(agree(sum(sin(nn::merge_adapters(nn::with_adapters(model, adapters))(x))),
                    by_hand(adapters, model), 1e-5));
  // The weights may be trained too.
  const auto by_weights = [&](const auto& loss) {
    return jit(grad([&](const TwoLayers& own) { return loss(adapters, own); }))(model);
  };
  EXPECT_TRUE(agree(by_weights(attached), by_weights(by_hand), 1e-5));
  const TwoLayers small = nn::quantize(model);
  EXPECT_TRUE(agree(jit(grad(attached))(adapters, small),
                    jit(grad(by_hand))(adapters, nn::dequantize(small)), 1e-5));
  EXPECT_TRUE(agree(nn::quantize(nn::with_adapters(model, adapters))(x),
                    nn::with_adapters(small, adapters)(x)));
}

TEST(Lora, AMistakeIsNamed) {
  const TwoLayers model = TwoLayers::init();
  const nn::Adapters adapters = trained(model);
  EXPECT_ERROR("ends in \"den\"", nn::init_adapters(random::key(0), model, {.targets = {"den"}}));
  EXPECT_ERROR("positive rank", nn::init_adapters(random::key(0), model, {.rank = 0}));
  EXPECT_ERROR("holds no nn::Linear", nn::init_adapters(random::key(0), model.offset));
  EXPECT_ERROR("no nn::Linear at \"head\"",
               nn::with_adapters(model, {{"head", adapters.at("hidden")}}));
  EXPECT_ERROR("\"outputs.0\" must be [inputs,rank]",
               nn::with_adapters(model, {{"outputs.0", adapters.at("hidden")}}));
  EXPECT_ERROR("has an adapter already",
               nn::with_adapters(nn::with_adapters(model, adapters), adapters));
}

TEST(CrossEntropy, AnIgnoredLabelHasNoLossAndNoGradient) {
  for (const std::int64_t copies : {1, 64}) {
    const Array logits = tile(array({{0.0F, 0.0F}, {NAN, 1.0F}, {0.0F, 0.0F}}), {copies, 1});
    for (const int ignored : {-100, 0}) {
      const Array labels = tile(array({1, ignored, 1}), {copies});
      const auto [loss, slopes] = jit(value_and_grad(
          [&](const Array& x) { return sum(nn::cross_entropy(x, labels, ignored)); }))(logits);
      EXPECT_TRUE(is(loss, "f32[]", {2 * static_cast<double>(copies) * std::log(2)}, kRounding));
      EXPECT_TRUE(is(slice_in_dim(slopes, 0, 2), "f32[2,2]", {0.5, -0.5, 0, 0}, kRounding));
    }
  }
  EXPECT_TRUE(is(nn::cross_entropy(zeros({2, 2}), array({-1, -100}), -100), "f32[2]", {kNaN, 0}));
}

}  // namespace
}  // namespace systole::testing
