#include "linalg/measures.hpp"

namespace systole::testing {
namespace {

using namespace linalg;

class GeneralEigenvalues : public ::testing::Test {
 protected:
  void SetUp() override {
    if (plugin_info().tuned_kernels) return;
    EXPECT_ERROR("eig: runs only as a kernel on the CPU", eig(eye(2)));
    GTEST_SKIP() << "they need the CPU's kernels";
  }
};

TEST_F(GeneralEigenvalues, AreKnownForARotationAndATriangle) {
  const auto [values, vectors] =
      eig(array({0.0, -4.0, 1.0, 0.0, 1.0, 3.0, 0.0, 5.0, 1.0, kNaN, 0.0, 1.0}, {3, 2, 2}));
  EXPECT_TRUE(is(values, "c128[3,2]", {0, 2, 0, -2, 1, 0, 5, 0, kNaN, kNaN, kNaN, kNaN}, 1e-15));
  EXPECT_TRUE(is(vectors[0] * std::sqrt(5), "c128[2,2]", {2, 0, 2, 0, 0, -1, 0, 1}, 1e-15));
  EXPECT_TRUE(is(vectors[1], "c128[2,2]", {1, 0, 0.6, 0, 0, 0, 0.8, 0}, 1e-15));
  EXPECT_TRUE(all(isnan(vectors[2])));
}

TEST_F(GeneralEigenvalues, AreComplexForEveryDtypeAndSize) {
  EXPECT_TRUE(is(eigvals(array({{3}})), "c64[1]", {3, 0}));
  EXPECT_EQ(eig(ones({2, 2}, bf16)).eigenvectors.dtype(), c64);
  EXPECT_TRUE(is(eig(zeros({2, 0, 0}, f64)).eigenvalues, "c128[2,0]", {}));
  EXPECT_TRUE(is(vmap(eigvals)(zeros({0, 3, 3})), "c64[0,3]", {}));
  EXPECT_ERROR("eigvals: needs square matrices, got f32[2,3]", eigvals(ones({2, 3})));
}

TEST_F(GeneralEigenvalues, ReproduceAwkwardMatrices) {
  const auto errors = jit([](const Array& given) {
    // Balancing spoils the vectors of the graded ones, as it does in NumPy.
    const Array a = awkward(given)[array({0, 1, 2, 5, 6, 7})];
    const auto [values, v] = eig(a);
    const Array residual = matmul(a, v) - v * expand_dims(values, -2);
    return Errors{{"residual", error(a + residual, a)},
                  {"lengths", error(vector_norm(v, 2, -2, true), ones({1, 1}))}};
  });
  expect_below(40, errors(uniform({37, 37}, 1, f32)));
  expect_below(40, errors(uniform({21, 21}, 2, c128)));
}

TEST_F(GeneralEigenvalues, HaveTheGradientOfATrace) {
  // The sum of their cubes is the trace of a^3.
  const auto f = [](const Array& a) { return real(sum(pow(eigvals(a), 3))); };
  const Array a = concat({uniform({2, 9, 9}, 1), 2 * expand_dims(eye(9, f64), 0)});
  EXPECT_TRUE(agree(jit(vmap(grad(f)))(a), 3 * matrix_transpose(matmul(a, a)), 1e-13));
}

TEST_F(GeneralEigenvalues, AndVectorsHaveTheDerivativesOfFiniteDifferences) {
  const auto f = [](const Array& a) {
    const auto [values, v] = eig(a);
    return sum(real(matmul(uniform({5}, 3, c128), v) * exp(values)));
  };
  for (const DType dtype : {f64, c128}) {
    const Array a = uniform({5, 5}, 1, dtype), da = uniform({5, 5}, 2, dtype);
    const auto slope = [&](const Array& x) { return sum(real(grad(f)(x) * da)); };
    const auto at = jit([&](const Array& x) {
      return stack({f(x), slope(x), jvp(f, x, da).second, jvp(slope, x, da).second});
    });
    constexpr double kStep = 1e-6;
    const Array here = at(a), slopes = (at(a + kStep * da) - at(a - kStep * da)) / (2 * kStep);
    EXPECT_TRUE(agree(here[slice(1, 4)], slopes[array({0, 0, 1})], 1e-7));
  }
}

TEST_F(GeneralEigenvalues, SayWhereTheyCannotRun) {
  EXPECT_ERROR("eigvals: runs only as a kernel on the CPU", to_stablehlo(eigvals, eye(2)));
  EXPECT_ERROR("eig: runs only as a kernel on the CPU", jit(eig, {.tuned_kernels = false})(eye(2)));
}

}  // namespace
}  // namespace systole::testing
