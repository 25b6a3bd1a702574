// Layers and models against the values that tests/data/make_models.py got from PyTorch.
#include "../../examples/vgg19/vgg19.hpp"
#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using Arrays = std::vector<Array>;
using V = const Arrays&;

::testing::AssertionResult is_pytorchs(const std::string& name, std::size_t count,
                                       const std::function<Array(V)>& f) {
  const io::SafetensorsFile file = goldens("layers");
  const auto loss = [&](V inputs) {
    const Array y = f(inputs);
    return std::pair(sum(ravel(y) * sin(arange(y.size(), f64))), y);
  };
  return agree(jit(grad(loss))(file.load(Arrays(count), name + ".inputs")),
               std::pair(file.load(Arrays(count), name + ".gradients"),
                         file.load(Array(), name + ".result")),
               1e-12)
         << " of " << name;
}

TEST(AsInPyTorch, Gru) {
  EXPECT_TRUE(is_pytorchs("gru", 6,
                          [](V v) { return nn::GRU{v[2], v[3], v[4], v[5]}(v[1], v[0]).second; }));
}

TEST(AsInPyTorch, Conv) {
  EXPECT_TRUE(is_pytorchs("conv", 3, [](V v) {
    return nn::Conv{v[1], v[2], {.stride = {2}, .padding = 1, .groups = 2}}(v[0]);
  }));
}

TEST(AsInPyTorch, Normalisations) {
  EXPECT_TRUE(is_pytorchs("layer_norm", 3, [](V v) { return nn::LayerNorm{v[1], v[2]}(v[0]); }));
  EXPECT_TRUE(is_pytorchs("rms_norm", 2, [](V v) { return nn::RMSNorm{v[1]}(v[0]); }));
  EXPECT_TRUE(is_pytorchs("batch_norm", 3, [](V v) {
    const nn::BatchNorm layer{v[1], v[2]};
    const auto [state, y] = layer(layer.initial_state(), v[0]);
    return stack({y, layer.evaluate(state, v[0])});
  }));
}

TEST(AsInPyTorch, Attention) {
  EXPECT_TRUE(is_pytorchs("causal", 3,
                          [](V v) { return nn::attention(v[0], v[1], v[2], {.causal = true}); }));
  EXPECT_TRUE(is_pytorchs("biased", 4, [](V v) {
    return nn::attention(v[0], v[1], v[2], {.mask = v[3], .scale = 0.3});
  }));
  EXPECT_TRUE(is_pytorchs("multi_head", 7, [](V v) {
    const auto part = [&](int k) { return nn::Linear{v[2 + k], v[6][k]}; };
    return nn::MultiHeadAttention{part(0), part(1), part(2), part(3), 2}.cross(v[0], v[1]);
  }));
}

TEST(AsInPyTorch, RotaryPositions) {
  EXPECT_TRUE(is_pytorchs("rotary", 1, [](V v) {
    return stack({nn::Rotary{100}(v[0], arange(3, 8)), nn::Rotary{100, true}(v[0], arange(3, 8))});
  }));
}

TEST(AsInPyTorch, ANarrowVgg19) {
  const io::SafetensorsFile file = goldens("vgg19");
  const Vgg19 model = Vgg19::from_torchvision(file, "model.");
  const Array images = astype(file.load(Array(), "images"), f32);
  EXPECT_TRUE(agree(jit(grad(vgg19_loss))(model, images, file.load(Array(), "labels")),
                    std::pair(file.load(model, "gradients"), file.load(Array(), "logits")),
                    19 * kRounding));
}

}  // namespace
}  // namespace systole::testing
