// Convolutions, batch norm and pooling through the public functions, against XLA's own code for
// their definitions.
#include "harness.hpp"
#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using Images = std::vector<Array>;
using OfImages = std::function<Array(const Images&)>;

/// Integers from -2 to 2, whose sums of products are exact, and which often tie.
Array small_integers(const Shape& shape, int seed, DType dtype) {
  return astype(round(6 * (noise(shape, seed) - 0.55)), dtype);
}

Images small_integers(const std::vector<Shape>& shapes, DType dtype) {
  Images all;
  all.reserve(shapes.size());
  for (const Shape& shape : shapes)
    all.push_back(small_integers(shape, static_cast<int>(all.size()), dtype));
  return all;
}

/// The result, and the cotangents for a fixed one.
auto with_pullback(const OfImages& f) {
  return [f](const Images& v) {
    const auto [y, pull_back] = vjp(f, v);
    return tree::leaves(std::pair(y, pull_back(small_integers(y.shape(), 9, y.dtype()))));
  };
}

/// Requires that each of `kernels` ran. The definition is computed in at least f32.
void expect_as_untuned(const std::vector<std::string>& kernels, const OfImages& f, const Images& v,
                       double tolerance = 0) {
  const auto tuned = jit(with_pullback(f));
  const std::string text = tuned.stablehlo(v);
  for (const std::string& kernel : kernels) {
    EXPECT_EQ(text.find("\"systole_" + kernel + '"') != std::string::npos,
              plugin_info().tuned_kernels)
        << kernel;
  }
  const DType dtype = v[0].dtype();
  const Images expected =
      as(dtype, jit(with_pullback(f), {.tuned_kernels = false})(as(result_type(dtype, f32), v)));
  // Other platforms choose algorithms of their own.
  if (!plugin_info().tuned_kernels)
    tolerance = std::max(tolerance, itemsize(dtype) == 2 ? 0x1p-6 : 1e-5);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_TRUE(agree(tuned(v), expected, tolerance)) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

OfImages convolving(const ConvOptions& options) {
  return [options](const Images& v) { return conv(v[0], v[1], options); };
}

const std::vector<std::string>& plain_kernels() {
  static const std::vector<std::string> kNames{"convolution", "convolution_gradient"};
  return kNames;
}

TEST(ImageKernels, ConvolveInEveryFloatDtype) {
  for (const DType dtype : {f32, f64, bf16, f16, c64}) {
    SCOPED_TRACE(to_string(dtype));
    Images v = small_integers({{3, 11, 10, 5}, {3, 2, 5, 19}}, dtype);
    if (dtype == c64)
      v = {v[0] + flip(v[0]) * array(std::complex(0.0F, 1.0F)), sqrt(v[1] * abs(v[1]))};
    expect_as_untuned(plain_kernels(), convolving({.stride = {2, 1}, .padding = 1}), v,
                      dtype == c64 ? kRounding : 0);
  }
}

TEST(ImageKernels, ConvolveInAnyGeometry) {
  const auto expect = [](const ConvOptions& options, const Shape& x, const Shape& weight) {
    SCOPED_TRACE(type_name(zeros(weight)));
    expect_as_untuned(plain_kernels(), convolving(options), small_integers({x, weight}, f32));
  };
  expect({.stride = {3}, .padding = 4, .dilation = {2}}, {2, 200, 6}, {5, 6, 7});
  expect({.padding = Padding::same()}, {1, 5, 6, 7, 3}, {2, 3, 2, 3, 17});
  expect({.stride = {2}}, {4, 9, 9, 20}, {1, 1, 20, 33});
  expect({.padding = 1, .groups = 3}, {2, 8, 8, 12}, {3, 3, 4, 15});
  expect({.stride = {2}, .padding = 2, .groups = 21}, {2, 11, 11, 21}, {5, 5, 1, 21});
  expect({.padding = 1, .groups = 9}, {2, 9, 9, 9}, {3, 3, 1, 18});
  expect({.padding = 1, .groups = 9}, {2, 9, 9, 27}, {3, 3, 3, 9});
  expect({.padding = 1}, {9, 2, 2, 16}, {3, 3, 16, 16});
}

TEST(ImageKernels, ConvolveGroupsInBf16) {
  for (const Shape& weight : {Shape{3, 3, 1, 18}, Shape{3, 3, 2, 9}, Shape{3, 3, 3, 36}}) {
    expect_as_untuned(plain_kernels(), convolving({.padding = 1, .groups = 9}),
                      small_integers({{2, 9, 9, 9 * weight[2]}, weight}, bf16));
  }
}

TEST(ImageKernels, ConvolveByWinograd) {
  expect_as_untuned({"winograd", "winograd_gradient"}, convolving({.padding = 1}),
                    small_integers({{2, 9, 11, 17}, {3, 3, 17, 35}}, f32));
}

TEST(ImageKernels, TransposeAConvolution) {
  const auto up = [](const Images& v) {
    return conv_transpose(v[0], v[1], {.stride = {2, 3}, .padding = 1, .groups = 2});
  };
  expect_as_untuned(plain_kernels(), up, small_integers({{2, 7, 6, 10}, {4, 2, 6, 10}}, f32));
}

TEST(ImageKernels, ConvolveSignals) {
  for (const Overlap overlap : {Overlap::full, Overlap::valid}) {
    expect_as_untuned(
        plain_kernels(), [&](const Images& v) { return convolve(v[0], v[1], overlap); },
        small_integers({{500}, {301}}, f32));
  }
}

TEST(ImageKernels, ConvolveUnderVmap) {
  const auto one = [](const Array& x, const Array& weight) {
    return conv(x, weight, {.padding = 1});
  };
  const auto expect = [](const OfImages& f, const std::vector<Shape>& shapes) {
    expect_as_untuned(plain_kernels(), f, small_integers(shapes, f32));
  };
  expect([&](const Images& v) { return vmap(one)(v[0], v[1]); },
         {{3, 2, 8, 8, 5}, {3, 3, 3, 5, 6}});
  expect([&](const Images& v) { return vmap([&](const Array& w) { return one(v[0], w); })(v[1]); },
         {{2, 8, 8, 5}, {3, 3, 3, 5, 6}});
}

TEST(ImageKernels, DifferentiateEachExamplesGradient) {
  const auto gradients = [](const Images& v) {
    const auto loss = [](const Array& weight, const Array& x) {
      return sum(square(conv(x, weight, {.stride = {2, 1}, .padding = 1, .dilation = {1, 2}})));
    };
    return vmap([&](const Array& x) { return grad(loss)(v[1], x); })(v[0]);
  };
  expect_as_untuned(plain_kernels(), gradients,
                    small_integers({{3, 1, 20, 12, 4}, {3, 2, 4, 6}}, f64));
}

Array in_training(const Images& v) {
  const nn::BatchNorm norm{v[1], v[2]};
  return norm(norm.initial_state(), v[0]).second;
}

Images for_batch_norm(const Shape& shape, DType dtype) {
  return {4 * noise(shape, 0, dtype), noise({shape.back()}, 1, dtype) - 0.4,
          noise({shape.back()}, 2, dtype) - 0.55};
}

TEST(ImageKernels, NormaliseAnyNumberOfFeatures) {
  const std::vector<std::string> kernels{"batch_norm", "batch_norm_gradient"};
  for (const Shape& shape : {Shape{3000, 1}, Shape{5, 30, 31, 19}, Shape{40, 1001}}) {
    expect_as_untuned(kernels, in_training, for_batch_norm(shape, f64), 1e-12);
  }
  expect_as_untuned(kernels, in_training, for_batch_norm({9, 31, 24}, f32), kRounding);
  expect_as_untuned(kernels, in_training, for_batch_norm({9, 31, 24}, bf16), 0x1p-7);
}

TEST(ImageKernels, KeepTheDigitsOfAVarianceBesideALargeMean) {
  const Array x = 1000 + noise({20000, 3}, 0, f32);
  const nn::BatchNorm norm{ones({3}), zeros({3}), 1e-5, /*momentum=*/1};
  const nn::BatchNorm::State state = norm(norm.initial_state(), x).first;
  if (!plugin_info().tuned_kernels) GTEST_SKIP() << "this platform has no kernels";
  const Array exact = astype(x, f64);
  EXPECT_TRUE(agree(state.mean, astype(mean(exact, 0), f32), kRounding));
  EXPECT_TRUE(agree(state.variance, astype(var(exact, 0, false, 1), f32), 1e-4));
}

TEST(ImageKernels, RectifyWithinBatchNorm) {
  const Images v = for_batch_norm({7, 20, 18}, f64);
  const auto alone = [](const Images& w) { return nn::relu(in_training(w)); };
  const auto shared = [](const Images& w) {
    const Array y = in_training(w);
    return nn::relu(y) * y;
  };
  expect_as_untuned({"batch_norm"}, alone, v, 1e-12);
  expect_as_untuned({"batch_norm"}, shared, v, 1e-12);
  if (!plugin_info().tuned_kernels) return;
  EXPECT_EQ(jit(alone).stablehlo(v).find("stablehlo.select"), std::string::npos);
}

TEST(ImageKernels, KeepNaNToItsOwnFeature) {
  Images v = for_batch_norm({200, 16}, f64);
  v[0] = where(reshape(arange(3200), {200, 16}) == 15, kNaN, v[0]);
  const auto rectified = [](const Images& w) { return nn::relu(in_training(w)); };
  expect_as_untuned({"batch_norm"}, rectified, v, 1e-12);
  const auto without_it = [](const Images& w) { return slice_in_dim(in_training(w), 0, 15, 1); };
  expect_as_untuned({"batch_norm"}, without_it, v, 1e-12);
}

TEST(ImageKernels, SumChannelsForAUsersOwnBatchNorm) {
  const auto layer = [](const Images& v) {
    const Array y = conv(v[0], v[1], {.padding = 1});
    return nn::relu((y - mean(y, {0, 1, 2})) / sqrt(var(y, {0, 1, 2})) * (v[2] + 0.5) + 0.1);
  };
  expect_as_untuned({"reduce_columns"}, layer,
                    small_integers({{4, 15, 15, 3}, {3, 3, 3, 21}, {21}}, f64), 1e-12);
  const auto biased = [](const Images& v) { return conv(v[0], v[1]) + v[2]; };
  expect_as_untuned({"reduce_columns"}, biased,
                    small_integers({{4, 15, 15, 4}, {1, 1, 4, 21}, {21}}, bf16));
}

TEST(ImageKernels, ShareTheGradientOfTiedMaximaAsDefined) {
  const auto expect = [](const Shape& window, const PoolOptions& options, DType dtype) {
    const Array x = small_integers({2, 25, 24, 21}, 0, dtype);
    const Array places = reshape(arange(x.size()), x.shape());
    const Array special = where(places % 1013 == 0, kNaN, where(places % 21 == 2, -kInfinity, x));
    expect_as_untuned(
        {"pool", "pool_gradient"}, [&](const Images& v) { return max_pool(v[0], window, options); },
        {special}, dtype == bf16 ? 0x1p-7 : kRounding);
  };
  expect({2}, {}, bf16);
  expect({3}, {.stride = {2}, .padding = 1}, f32);
  expect({2, 3}, {.stride = {3, 1}}, f64);
  expect({17, 2}, {.stride = {1, 2}, .padding = Padding::Widths{{3, 2}, {0, 1}}}, f32);
}

TEST(ImageKernels, AverageWindows) {
  const auto expect = [](const Shape& shape, const Shape& window, const PoolOptions& options) {
    expect_as_untuned(
        {"pool", "pool_sum_gradient"},
        [&](const Images& v) { return avg_pool(v[0], window, options); }, {noise(shape, 0, f32)},
        kRounding);
  };
  expect({2, 25, 24, 21}, {3}, {.stride = {2}, .padding = 1});
  expect({2, 3000, 3}, {300}, {.stride = {350}});
}

TEST(ImageKernels, LeaveAPoolToXlaWhereItFusesWithItsInput) {
  const auto pooled = jit([](const Array& x) { return max_pool(nn::relu(x), {2}); });
  EXPECT_EQ(pooled.stablehlo(ones({4, 32, 32, 16})).find("systole_pool"), std::string::npos);
}

}  // namespace
}  // namespace systole::testing
