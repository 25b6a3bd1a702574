#include "cpu/kernels/harness.hpp"
#include "support/arrays.hpp"

namespace systole::testing::shares {
namespace {

using X = const Array&;

bool calls_softmax(const std::string& module) {
  return module.find("systole_softmax") != std::string::npos;
}

TEST(SoftmaxKernel, MatchesTheFormulaAlongEachAxisWithItsGradient) {
  const auto with_slopes = [](auto f) {
    return [f](X x) {
      std::vector<Array> all;
      for (const int axis : {0, 1, 2}) {
        for (const bool is_logarithm : {false, true}) {
          const auto along = [&](X own) { return f(own, axis, is_logarithm); };
          const auto [y, pull_back] = vjp(along, x);
          all.insert(all.end(), {y, pull_back(cos(x))});
        }
      }
      return all;
    };
  };
  const auto tuned = jit(with_slopes([](X x, int axis, bool is_logarithm) {
    return is_logarithm ? nn::log_softmax(x, axis) : nn::softmax(x, axis);
  }));
  const auto plain = jit(with_slopes([](X x, int axis, bool is_logarithm) {
    const Array y = exp(x) / sum(exp(x), axis, true);
    return is_logarithm ? log(y) : y;
  }));
  for (const Shape& shape : {Shape{170, 9, 5}, Shape{2, 3, 2100}}) {
    for (const auto& [dtype, tolerance] : {std::pair(f32, kRounding), std::pair(f64, 1e-13)}) {
      const Array x = 20 * noise(shape, 1, dtype);
      EXPECT_EQ(calls_softmax(tuned.stablehlo(x)), plugin_info().tuned_kernels);
      const std::vector<Array> expected = as(dtype, plain(astype(x, f64)));
      for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
        hwy::SetSupportedTargetsForTest(target);
        EXPECT_TRUE(agree(tuned(x), expected, tolerance)) << hwy::TargetName(target);
      }
      hwy::SetSupportedTargetsForTest(0);
    }
  }
}

TEST(SoftmaxKernel, TreatsInfinitiesAndNaNAsTheDefinitionDoes) {
  Array x = noise({200, 30}, 1, f32).at({0, slice(5, 30)}).set(-kInfinity).at(1).set(-kInfinity);
  x = x.at({2, 3}).set(kNaN).at({3, 29}).set(kInfinity).at({4, 0}).set(1e30);
  const auto all = [](X own) {
    const auto first_row = [](X y) { return nn::softmax(y)[{0, 1}] + nn::log_softmax(y)[{0, 2}]; };
    return std::vector{nn::softmax(own), nn::log_softmax(own)[slice(0, 4)], grad(first_row)(own)};
  };
  EXPECT_TRUE(agree(jit(all)(x), jit(all, {.tuned_kernels = false})(x), kRounding));
  EXPECT_EQ(numbers(nn::softmax(x)[{0, slice(5, 30)}]), std::vector<double>(25));
}

TEST(SoftmaxKernel, StaysUnderVmapButLeavesSmallLoopsWhole) {
  const auto once = [](X x) { return nn::softmax(x); };
  const auto often = [](X x) { return fori_loop(0, 9, [](X, X y) { return nn::softmax(y); }, x); };
  const auto slopes = vmap(grad([](X x) { return nn::softmax(x)[0]; }));
  EXPECT_EQ(calls_softmax(jit(slopes).stablehlo(zeros({50, 300}))), plugin_info().tuned_kernels);
  EXPECT_EQ(jit(vmap(once))(zeros({0, 300})).shape(), (Shape{0, 300}));
  EXPECT_FALSE(calls_softmax(jit(often).stablehlo(zeros({300}))));
}

}  // namespace
}  // namespace systole::testing::shares
