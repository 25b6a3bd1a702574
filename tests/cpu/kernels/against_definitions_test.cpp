// Layers' kernels through the public functions, against the same layers in f64, where they have
// none.
#include <numbers>

#include "harness.hpp"
#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using Operands = std::vector<Array>;

Array centred_noise(const Shape& shape, int seed) { return 3 * (noise(shape, seed, f32) - 0.55); }

/// Compares the result and the gradients on every instruction set, and requires that `kernel` ran.
void expect_as_defined(const std::string& kernel, const std::function<Array(const Operands&)>& f,
                       const std::vector<Shape>& shapes) {
  Operands operands;
  for (const Shape& shape : shapes)
    operands.push_back(centred_noise(shape, static_cast<int>(operands.size())));
  const auto with_gradients = jit([&](const Operands& v) {
    return value_and_grad([&](const Operands& w) {
      const Array y = f(w);
      return std::pair(sum(y * astype(centred_noise(y.shape(), 9), y.dtype())), y);
    })(v);
  });
  EXPECT_EQ(with_gradients.stablehlo(operands).find(kernel) != std::string::npos,
            plugin_info().tuned_kernels);
  const auto [exact, exact_gradients] = as(f32, with_gradients(as(f64, operands)));
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    const auto [value, gradients] = with_gradients(operands);
    EXPECT_TRUE(agree(std::pair(value.second, gradients), std::pair(exact.second, exact_gradients),
                      kRounding))
        << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Kernels, MultiplyWhateverTheOrderOfTheAxes) {
  const auto expect = [](const char* spec, const Shape& left, const Shape& right) {
    SCOPED_TRACE(spec);
    expect_as_defined("systole_matmul", [&](const Operands& v) { return einsum(spec, v[0], v[1]); },
                      {left, right});
  };
  expect("ik,kj->ij", {37, 300}, {300, 70});
  expect("ki,jk->ji", {40, 33}, {19, 40});
  expect("bqhd,bkhd->bhqk", {2, 31, 3, 20}, {2, 33, 3, 20});
  expect("abc,cad->db", {5, 40, 7}, {7, 5, 21});
  expect("ik,k->i", {300, 100}, {100});
  expect("ik,jk->ij", {3, 90}, {201, 90});
}

TEST(Kernels, AddAnAdapterToAFrozenLayer) {
  for (const auto& [rows, rank] : {std::pair(1, 8), {37, 3}, {130, 20}}) {
    const auto adapted = [](const Operands& v) {
      const Array weight = astype(centred_noise({70, 90}, 7), v[0].dtype());
      return nn::Linear{weight, v[3], std::nullopt, nn::Adapter{v[1], v[2], 0.75}}(v[0]);
    };
    expect_as_defined("systole_adapted_linear_gradient", adapted,
                      {{2, rows, 70}, {70, rank}, {rank, 90}, {90}});
  }
  const auto frozen = [](const Operands& v) {
    return nn::Linear{astype(centred_noise({70, 90}, 7), v[0].dtype()), v[1]}(v[0]);
  };
  expect_as_defined("systole_linear_gradient", frozen, {{130, 70}, {90}});
}

TEST(Kernels, ExtendACacheOnEveryInstructionSet) {
  const auto decode = [](const Operands& v) {
    const auto linear = [](const Array& weight) { return nn::Linear{weight, std::nullopt}; };
    const nn::MultiHeadAttention layer{
        linear(v[1]), linear(v[2]), linear(v[3]), linear(transpose(v[1])), 18, true};
    const auto [cache, first] = layer(layer.empty_cache(1, 300), slice_in_dim(v[0], 0, 270, 1));
    return concat({first, layer(cache, slice_in_dim(v[0], 270, 273, 1)).second}, 1);
  };
  const Operands operands{centred_noise({1, 273, 4}, 0), centred_noise({4, 306}, 1),
                          centred_noise({4, 17}, 2), centred_noise({4, 17}, 3)};
  const auto fast = jit(decode);
  EXPECT_EQ(fast.stablehlo(operands).find("systole_cached_attention") != std::string::npos,
            plugin_info().tuned_kernels);
  const Array exact = as(f32, decode(as(f64, operands)));
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_TRUE(agree(fast(operands), exact, kRounding)) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

// Each result is a few roundings to 8 or 11 bits from that in f64.
TEST(Kernels, ServeLayersOfSixteenBits) {
  const auto expect = [](const std::string& kernel, const std::function<Array(const Operands&)>& f,
                         const std::vector<Shape>& shapes) {
    const auto with_gradients = jit([&](const Operands& v) {
      const auto [value, gradients] = value_and_grad([&](const Operands& w) {
        const Array y = f(w);
        return std::pair(sum(y * astype(round(4 * centred_noise(y.shape(), 9)), y.dtype())), y);
      })(v);
      return std::pair(value.second, gradients);
    });
    for (const auto& [dtype, rounding] : {std::pair(bf16, 0x1p-8), std::pair(f16, 0x1p-11)}) {
      Operands operands;
      operands.reserve(shapes.size());
      for (const Shape& shape : shapes)
        operands.push_back(
            astype(centred_noise(shape, static_cast<int>(operands.size())) / 4, dtype));
      EXPECT_EQ(with_gradients.stablehlo(operands).find(kernel) != std::string::npos,
                plugin_info().tuned_kernels)
          << kernel;
      if (!plugin_info().tuned_kernels) continue;
      EXPECT_TRUE(agree(with_gradients(operands), as(dtype, with_gradients(as(f64, operands))),
                        4 * rounding))
          << kernel;
    }
  };
  using V = const Operands&;
  const Array labels = arange(130) % 20;
  expect("systole_gelu", [](V v) { return nn::gelu(v[0]); }, {{130, 130}});
  expect("systole_normalise", [](V v) { return nn::LayerNorm{v[1], v[2]}(v[0]); },
         {{130, 20}, {20}, {20}});
  expect("systole_cross_entropy", [&](V v) { return nn::cross_entropy(v[0], labels); },
         {{130, 20}});
  expect("systole_embedding", [&](V v) { return nn::Embedding{v[0]}(labels); }, {{20, 20}});
  expect("systole_attention", [](V v) { return nn::attention(v[0], v[1], v[2]); },
         {{20, 2, 8}, {20, 2, 8}, {20, 2, 8}});
  expect("systole_coded_matmul", [](V v) { return nn::Linear{v[1], v[2]}(v[0]); },
         {{300, 33}, {33, 70}, {70}});
  const auto recur = [](V v, const Array& xs) {
    return nn::LSTM{v[1], v[2], v[3]}({v[4], v[5]}, xs).second;
  };
  expect("systole_lstm", [&](V v) { return recur(v, v[0]); },
         {{50, 7, 9}, {9, 76}, {19, 76}, {76}, {7, 19}, {7, 19}});
  expect("systole_lookup_lstm",
         [&](V v) { return recur(v, nn::Embedding{v[0]}(reshape(labels, {26, 5}))); },
         {{20, 9}, {9, 76}, {19, 76}, {76}, {5, 19}, {5, 19}});
}

TEST(Kernels, PackAWeightOnceForAllTheStepsOfALoop) {
  const auto recur = [](const Operands& v) {
    const auto step = [&](const Array& h, const Array& x) {
      const Array next = tanh((matmul(x, v[0]) + matmul(h, v[1])) / 16 + v[2]);
      return std::pair(next, next);
    };
    return scan(step, zeros({20, 70}, v[0].dtype()), v[3]).second;
  };
  const std::vector<Shape> shapes{{18, 70}, {70, 70}, {70}, {13, 20, 18}};
  expect_as_defined("systole_pack", recur, shapes);
  if (!plugin_info().tuned_kernels) return;
  Operands operands;
  for (const Shape& shape : shapes) operands.push_back(ones(shape));
  const std::string text = jit(recur).stablehlo(operands);
  EXPECT_LT(text.rfind("systole_pack"), text.find("stablehlo.while"));
  EXPECT_EQ(jit(recur, {.tuned_kernels = false}).stablehlo(operands).find("systole_"),
            std::string::npos);
}

TEST(Kernels, ConvolveWithAnyPadding) {
  const auto expect = [](const Padding& padding, const Shape& images, std::int64_t outputs) {
    expect_as_defined("systole_winograd",
                      [&](const Operands& v) { return conv(v[0], v[1], {.padding = padding}); },
                      {images, {3, 3, images[3], outputs}});
  };
  expect(1, {2, 9, 11, 17}, 35);
  expect(0, {3, 8, 10, 260}, 16);
  expect(Padding::Widths{{3, 0}, {0, 2}}, {1, 12, 13, 16}, 70);
}

TEST(Kernels, KeepAnInfinityInsideTheWindowsThatHoldIt) {
  std::vector<float> pixels(std::size_t{12} * 12 * 16, 1);
  pixels[std::size_t{5 * 12 + 6} * 16] = INFINITY;
  const Array y = conv(array(pixels, {1, 12, 12, 16}), ones({3, 3, 16, 16}), {.padding = 1});
  const Array row = y[{0, 4, slice(3, 10), 2}];
  // Other platforms choose algorithms of their own.
  if (!plugin_info().tuned_kernels) GTEST_SKIP() << "this platform has no kernels";
  EXPECT_TRUE(is(row, "f32[7]", {144, 144, kInfinity, kInfinity, kInfinity, 144, 144}));
}

TEST(Kernels, AttendAcrossBlocksAndSharedHeads) {
  for (const bool causal : {false, true}) {
    const auto attend = [&](const Operands& v) {
      return nn::attention(v[0], v[1], v[2], {.causal = causal});
    };
    expect_as_defined("systole_attention", attend, {{2, 37, 4, 9}, {2, 45, 2, 9}, {2, 45, 2, 70}});
    expect_as_defined("systole_attention", attend, {{290, 1, 16}, {290, 1, 16}, {290, 1, 3}});
  }
}

TEST(Kernels, NormaliseRowsOfAnyLength) {
  expect_as_defined("systole_normalise",
                    [](const Operands& v) { return nn::LayerNorm{v[1], v[2]}(v[0]); },
                    {{3, 50, 37}, {37}, {37}});
  expect_as_defined("systole_normalise",
                    [](const Operands& v) { return nn::RMSNorm{v[1], 0.5}(v[0]); },
                    {{129, 600}, {600}});
}

TEST(Kernels, SumTheGradientOfAWeightWithManyRows) {
  expect_as_defined("systole_linear_gradient",
                    [](const Operands& v) { return nn::Linear{v[1], v[2]}(v[0]); },
                    {{270, 1543}, {1543, 21}, {21}});
}

TEST(Kernels, ApplyBothGelus) {
  for (const bool approximate : {false, true}) {
    expect_as_defined("systole_gelu",
                      [&](const Operands& v) { return nn::gelu(4 * v[0], approximate); },
                      {{131, 129}});
  }
}

TEST(Kernels, KeepTheDigitsOfGelusTail) {
  const Array x = linspace(-12, 12, 20001, f32);
  const std::vector<double> xs = x.to_vector<double>(), ys = nn::gelu(x).to_vector<double>();
  for (std::size_t i = 0; i < xs.size(); ++i) {
    // Rounding x, or its square, alone moves the tail by x^2 roundings.
    const double exact = xs[i] * std::erfc(-xs[i] / std::numbers::sqrt2) / 2;
    ASSERT_NEAR(ys[i], exact, std::abs(exact) * (8 + xs[i] * xs[i]) * 0x1p-23) << xs[i];
  }
  const Array special = nn::gelu(tile(array({NAN, INFINITY, 3e38F, -3e38F}), {5000}));
  EXPECT_TRUE(is(special[slice(0, 4)], "f32[4]", {kNaN, kInfinity, 3e38F, 0}));
}

}  // namespace
}  // namespace systole::testing
