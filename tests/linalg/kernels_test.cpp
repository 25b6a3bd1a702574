// The CPU's kernels through the public functions, against the portable definitions.
#include "linalg/measures.hpp"

namespace systole::testing {
namespace {

using namespace linalg;

/// Compares `f` and its gradient under vmap, and requires that `kernel` survives both.
template <class F>
void expect_like_definition(const std::string& kernel, const F& f, const Array& batch) {
  const auto loss = [&](const Array& a) {
    const std::vector<Array> results = tree::leaves(f(a));
    Array total = zeros({}, f64);
    for (const Array& x : results) total += sum(real(x * noise(x.shape(), 1)));
    return std::pair(total, results);
  };
  const auto tuned = jit(vmap(grad(loss)));
  EXPECT_EQ(tuned.stablehlo(batch).find(kernel) != std::string::npos, plugin_info().tuned_kernels);
  const auto defined = jit(vmap(grad(loss)), {.tuned_kernels = false});
  EXPECT_EQ(defined.stablehlo(batch).find(kernel), std::string::npos);
  EXPECT_TRUE(agree(tuned(batch), defined(batch), 1e-11));
}

TEST(Factorisations, ByKernelHaveTheConventionsOfTheDefinitions) {
  const Array tall = uniform({3, 12, 9}, 1, c128), square = uniform({3, 9, 9}, 2, c128);
  expect_like_definition("systole_lu", [](const Array& a) { return lu(a); }, tall);
  expect_like_definition("systole_qr", [](const Array& a) { return qr(a); }, tall);
  expect_like_definition("systole_svd", [](const Array& a) { return svd(a, false); }, real(tall));
  expect_like_definition("systole_eigh", [](const Array& a) { return eigh(a, true); }, square);
  expect_like_definition(
      "systole_cholesky", [](const Array& a) { return cholesky(a, true); }, square + 12 * eye(9));
}

TEST(Cholesky, HasAKernelForItsGradient) {
  const auto both = [](const Array& a) { return std::pair(cholesky(a), cholesky(a, true)); };
  expect_like_definition("systole_cholesky_gradient", both, uniform({2, 83, 83}, 1) + 20 * eye(83));
}

TEST(Cholesky, ByKernelSpoilsOnlyTheMatricesThatFail) {
  const Array good = 4 * eye(40, f64);
  const Array a = stack({good.at({39, 39}).set(-1), good.at({35, 2}).set(kNaN),
                         good.at({3, 3}).set(kInfinity), good.at({2, 35}).set(kNaN)});
  const Array failed = tril(full({40, 40}, kNaN, f64));
  EXPECT_TRUE(agree(cholesky(a), stack({failed, failed, failed, good / 2})));

  const auto f = [](const Array& x) {
    const Array total = sum(cholesky(x));
    return where(isnan(total), trace(x), total);
  };
  EXPECT_TRUE(agree(jit(vmap(grad(f)))(a[slice(0, 2)]), stack({good, good}) / 4));
}

TEST(Determinant, HasTheCofactorsOfALargeMatrixForGradient) {
  const Array a = uniform({37, 37}, 1);
  const Array singular = a.at({slice(), 20}).set(0);
  const Array gradients = jit(vmap(grad(det)))(stack({a, singular}));
  const Array cofactors = det(a) * matrix_transpose(inv(a));
  EXPECT_TRUE(agree(gradients[0], cofactors, 1e-12));
  // Only those of the column of zeros leave it out.
  EXPECT_TRUE(agree(gradients[1], where(arange(37) == 20, cofactors, 0), 1e-12));
}

}  // namespace
}  // namespace systole::testing
