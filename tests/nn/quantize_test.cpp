#include <algorithm>

#include "support/arrays.hpp"
#include "support/files.hpp"

namespace systole::testing {
namespace {

nn::Linear signed_layer(std::int64_t inputs, std::int64_t outputs, DType dtype = f32) {
  return as(dtype, nn::Linear{noise({inputs, outputs}, 1) - 0.55, noise({outputs}, 2)});
}

/// The layer in f64 that a quantized one stands for, made on the host.
nn::Linear by_hand(const nn::Linear& layer) {
  const Array scales = layer.scales.value_or(Array());
  const std::int64_t inputs = layer.weight.shape(0), outputs = layer.weight.shape(1);
  const std::int64_t group = (inputs + scales.shape(0) - 1) / scales.shape(0);
  std::vector<double> weight = numbers(layer.weight);
  const std::vector<double> factors = numbers(scales);
  for (std::int64_t i = 0; i < inputs * outputs; ++i)
    weight[i] *= factors[i / outputs / group * outputs + i % outputs];
  return {array(weight, {inputs, outputs}), as(f64, layer.bias)};
}

TEST(Quantize, TheLargestF16StaysFinite) {
  const nn::Linear layer{astype(array(std::vector{65504.0, 0.0}, {2, 1}), f16), std::nullopt};
  EXPECT_TRUE(is(nn::dequantize(nn::quantize(layer)).weight, "f16[2,1]", {65504, 0}));
}

TEST(Quantize, GivesEachGroupOfEachOutputAScale) {
  const nn::Linear layer{array(std::vector<float>{127, 0, -50.4F, 0, 2, 254, 2, -3}, {4, 2}), {}};
  const nn::Linear small = nn::quantize(layer, 2);
  EXPECT_TRUE(is(small.weight, "i8[4,2]", {127, 0, -50, 0, 127, 127, 127, -2}));
  EXPECT_TRUE(is(small.scales.value_or(Array()), "f32[2,2]", {1, 0, 2.0 / 127, 2}, 1e-7));
  EXPECT_TRUE(is(small(ones({4})), "f32[2]", {81, 250}, 1e-7));
  EXPECT_TRUE(is(nn::dequantize(small).weight, "f32[4,2]", {127, 0, -50, 0, 2, 254, 2, -4}, 1e-7));
  EXPECT_TRUE(agree(nn::quantize(small, 3), small));
}

TEST(Quantize, IsOffByAtMostHalfAStep) {
  for (const DType dtype : {f32, f64, bf16, f16}) {
    for (const double size : {1.0, 1e-4}) {
      nn::Linear layer = signed_layer(101, 7, dtype);
      layer.weight = layer.weight * size;
      block_until_ready(layer);
      const nn::Linear small = nn::quantize(layer, 16);
      const Array scales = small.scales.value_or(Array());
      EXPECT_EQ(scales.shape(), (Shape{7, 7}));
      EXPECT_EQ(small(ones({101}, dtype)).dtype(), dtype);
      EXPECT_LE(max(abs(by_hand(small).weight - layer.weight)).item<double>(),
                0.501 * max(scales).item<double>());
    }
  }
}

TEST(Quantize, TakesALargeWeightInSlabsOfUnequalWidth) {
  const nn::Linear layer = signed_layer(70, 65'537, bf16);
  const nn::Linear small = nn::quantize(layer);
  const Array steps = repeat(small.scales.value_or(Array()), 35, 0);
  EXPECT_TRUE(
      all(abs(by_hand(small).weight - layer.weight) <= 0.501 * astype(steps, f64)).item<bool>());
}

TEST(Quantize, MakesNanOfAnOutputWhoseWeightIsNotFinite) {
  const nn::Linear layer{array(std::vector<double>{kNaN, kInfinity, 127, 1, 1, 1}, {2, 3}), {}};
  EXPECT_TRUE(is(nn::quantize(layer)(ones({2})), "f64[3]", {kNaN, kNaN, 128}));
}

TEST(Quantize, MultipliesWithoutAFloatCopyUnderEveryTransform) {
  for (const std::int64_t inputs : {128, 131}) {
    const nn::Linear small = nn::quantize(signed_layer(inputs, 150));
    const auto expect = [&](const auto& f, const Shape& shape) {
      const Array x = noise(shape, 3, f32) - 0.5;
      const Array expected = astype(f(by_hand(small), astype(x, f64)), f32);
      EXPECT_TRUE(agree(jit(f)(small, x), expected, kRounding));
      EXPECT_TRUE(agree(jit(f, {.tuned_kernels = false})(small, x), expected, kRounding));
      if (!plugin_info().tuned_kernels) return;
      EXPECT_EQ(jit(f).stablehlo(small, x).find(std::to_string(inputs) + "x150xf32"),
                std::string::npos);
    };
    const auto call = [](const nn::Linear& layer, const Array& x) { return layer(x); };
    expect(call, {inputs});
    expect(call, {2, 70, inputs});
    expect([](const nn::Linear& layer, const Array& x) { return vmap(layer)(x); }, {5, inputs});
    const auto through_steps = [&](const nn::Linear& layer, const Array& x) {
      const auto step = [&](const Array& h, const Array& /*unused*/) {
        return std::pair(slice_in_dim(tanh(layer(h) / 4), 0, inputs, 1), sum(h));
      };
      return grad([&](const Array& h) { return sum(square(scan(step, h, zeros({3})).first)); })(x);
    };
    expect(through_steps, {20, inputs});
  }
}

TEST(Quantize, LetsAnAdapterAndTheScalesBeTrained) {
  const nn::Linear small = nn::quantize(signed_layer(130, 140));
  const auto slopes = [](const nn::Linear& layer, DType dtype) {
    const Array x = noise({20, 130}, 3, dtype);
    const auto loss = [&](const Array& adapter) {
      return sum(square(layer(x + matmul(matmul(x, adapter), transpose(adapter)))));
    };
    return astype(jit(grad(loss))(noise({130, 4}, 4, dtype) - 0.55), f32);
  };
  EXPECT_TRUE(agree(slopes(small, f32), slopes(by_hand(small), f64), kRounding));
  const auto total = [](const Array& scales) {
    return sum(nn::Linear{full({3, 1}, 5, i8), {}, scales}(ones({3})));
  };
  EXPECT_TRUE(is(grad(total)(ones({2, 1})), "f32[2,1]", {10, 5}));
}

struct QuantizedBlock {
  nn::LayerNorm norm;
  nn::MultiHeadAttention attention;
  std::map<std::string, std::optional<nn::Linear>> heads;
  SYSTOLE_FIELDS(norm, attention, heads)
};

QuantizedBlock block_of(int seed) {
  return {nn::LayerNorm::init(16),
          nn::MultiHeadAttention::init(random::key(seed), 16, 2),
          {{"a", nn::Linear::init(random::key(seed), 16, 3)}, {"b", std::nullopt}}};
}

TEST(Quantize, FindsEveryLinearOfAModelAndNothingElse) {
  const QuantizedBlock small = nn::quantize(block_of(0));
  const auto paths = tree::paths(small);
  EXPECT_EQ(std::ranges::count_if(paths, [](auto& path) { return path.ends_with(".scales"); }), 5);
  EXPECT_EQ(small.norm.weight.dtype(), f32);
  const Array x = noise({1, 5, 16}, 1, f32);
  const Array expected = nn::dequantize(small).attention(x);
  EXPECT_TRUE(
      agree(small.attention(small.attention.empty_cache(1, 8), x).second, expected, kRounding));
  EXPECT_TRUE(
      agree(jit([](const QuantizedBlock& b) { return nn::quantize(b); })(block_of(0)), small));
}

TEST(Quantize, TakesAStackOfLayers) {
  const nn::Linear stack{noise({3, 10, 4}, 1, f32), noise({3, 4}, 2, f32)};
  const nn::Linear small = nn::quantize(stack, 4);
  const auto second = [](const nn::Linear& all) {
    return tree::map([](const Array& x) { return x[1]; }, all);
  };
  EXPECT_TRUE(agree(second(small), nn::quantize(second(stack), 4)));
  EXPECT_TRUE(agree(second(nn::dequantize(small)), nn::dequantize(second(small))));
}

TEST(Quantize, IsSavedAndLoadedLikeAnyTree) {
  const TemporaryFolder folder;
  const QuantizedBlock small = nn::quantize(block_of(0), 8);
  io::save_safetensors(folder.path() / "small", small);
  EXPECT_TRUE(
      agree(io::load_safetensors(folder.path() / "small", nn::quantize(block_of(1), 8)), small));
  EXPECT_ERROR("as i8[16,16], but the tree has it as f32[16,16]",
               io::load_safetensors(folder.path() / "small", block_of(1)));
}

TEST(Quantize, SaysWhatItCannotTake) {
  EXPECT_ERROR("needs a positive group size, got 0", nn::quantize(signed_layer(4, 4), 0));
  EXPECT_ERROR("holds no nn::Linear", nn::quantize(nn::LayerNorm::init(4)));
  EXPECT_ERROR("must be floats [inputs,outputs] and not empty, got i32[4,4]",
               nn::quantize(signed_layer(4, 4, i32)));
  EXPECT_ERROR("got i8[4,4] and f32[3,4]",
               nn::Linear{ones({4, 4}, i8), {}, ones({3, 4})}(ones({4})));
  EXPECT_ERROR("got f32[4,4] and f32[2,4]", nn::Linear{ones({4, 4}), {}, ones({2, 4})}(ones({4})));
}

}  // namespace
}  // namespace systole::testing
