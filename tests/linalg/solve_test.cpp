#include "linalg/measures.hpp"

namespace systole::testing {
namespace {

using namespace linalg;

TEST(Solve, GivesKnownSolutions) {
  const Array a = array({{2.0, 1.0, -1.0}, {-3.0, -1.0, 2.0}, {-2.0, 1.0, 2.0}});
  const Array b = array({8.0, -11.0, -3.0});
  EXPECT_TRUE(is(solve(a, b), "f64[3]", {2, 3, -1}, 1e-14));
  EXPECT_TRUE(is(lu_solve(lu(a), b), "f64[3]", {2, 3, -1}, 1e-14));
  EXPECT_TRUE(is(inv(a), "f64[3,3]", {4, 3, -1, -2, -2, 1, 5, 4, -1}, 1e-14));
}

TEST(Solve, ReadsOneTriangle) {
  const Array a = array({{2.0, 3.0}, {1.0, 4.0}});
  const Array b = array({8.0, 8.0});
  const Array x = stack({solve_triangular(a, b), solve_triangular(a, b, {.lower = true}),
                         solve_triangular(a, b, {.transpose = true}),
                         solve_triangular(a, b, {.lower = true, .unit_diagonal = true})});
  EXPECT_TRUE(is(x, "f64[4,2]", {1, 2, 4, 1, 4, -1, 8, 0}));
  EXPECT_TRUE(is(solve_triangular(array({{2.0, 3.0}, {kNaN, 4.0}}), b), "f64[2]", {1, 2}));
}

TEST(Solve, BroadcastsStacksAndLeavesSmallResiduals) {
  const auto errors = jit([](const Array& a, const Array& b) {
    const Array square = matmul(a[0], adjoint(a[0])) + eye(a.shape(-1), a.dtype());
    const auto residual = [&](const Array& matrix, const Array& x) {
      return max(abs(matmul(matrix, x) - b)) / max(matmul(abs(matrix), abs(x))) /
             finfo(x.dtype()).eps;
    };
    return Errors{{"solve", residual(a, solve(a, b))},
                  {"cho_solve", residual(square, cho_solve(cholesky(square, true), b, true))}};
  });
  expect_below(10, errors(uniform({2, 67, 67}, 1, c64), uniform({3, 1, 67, 2}, 2, c64)));
}

TEST(Solve, IsBackwardStableForAnIllConditionedMatrix) {
  const auto errors = jit([](const Array& i) {
    const Array hilbert = 1 / (expand_dims(i, -1) + i + 1);
    const Array b = sum(hilbert, -1, true);
    const Array x = solve(hilbert, b);
    return Errors{{"hilbert", max(abs(matmul(hilbert, x) - b)) / max(matmul(hilbert, abs(x))) /
                                  finfo(f64).eps}};
  });
  expect_below(10, errors(arange(70, f64)));
}

TEST(Solve, GivesNoNumbersForASingularMatrix) {
  const Array a = array(
      {1.0, 2.0, 2.0, 4.0, 0.0, 0.0, 0.0, 0.0, 1.0, kNaN, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0}, {4, 2, 2});
  EXPECT_TRUE(is(all(isfinite(solve(a, array({1.0, 3.0}))), -1), "bool[4]", {0, 0, 0, 1}));
}

TEST(Solve, FactorisesOnceForItsGradient) {
  // Only the search for a pivot takes absolute values.
  const auto searches = [](const std::string& text) {
    int count = 0;
    for (auto at = text.find("stablehlo.abs"); at != std::string::npos;
         at = text.find("stablehlo.abs", at + 1))
      ++count;
    return count;
  };
  const auto f = [](const Array& a) { return sum(square(solve(a, ones({4})))); };
  EXPECT_EQ(searches(to_stablehlo(grad(f), eye(4))), 1);
}

TEST(Solve, InABranchNotTakenLeavesNoNanInAGradient) {
  const auto f = [](const Array& a) {
    const Array b = ones({2}, f64);
    const Array x =
        solve(a, b) + cho_solve(cholesky(a), b) + inv(a)[0] + qr(a).q[0] + slogdet(a).logabsdet;
    return where(a[{0, 0}] > 0, sum(x), sum(a));
  };
  EXPECT_TRUE(is(jit(grad(f))(zeros({2, 2}, f64)), "f64[2,2]", {1, 1, 1, 1}));
}

TEST(Solve, SaysWhatIsWrong) {
  EXPECT_ERROR("solve: needs square matrices, got f32[2,3]", solve(ones({2, 3}), ones({2})));
  EXPECT_ERROR("inv: needs a matrix or a stack of them, got f32[3]", inv(ones({3})));
  EXPECT_ERROR(
      "solve: b must be a vector or matrices with as many rows as f32[5,2,2], got f32[5,2]; give a "
      "stack of vectors a last axis of 1",
      solve(ones({5, 2, 2}), ones({5, 2})));
  EXPECT_ERROR(
      "cho_solve: the axes before the last two must broadcast, got f32[5,2,2] and f32[4,2,1]",
      cho_solve(ones({5, 2, 2}), ones({4, 2, 1})));
  EXPECT_ERROR(
      "lu_solve: needs what lu gives for square matrices, got the permutation i32[2], l f32[2,2] "
      "and u f32[2,3]",
      lu_solve(lu(ones({2, 3})), ones({2})));
}

TEST(Determinant, GivesKnownValuesAtAnyScale) {
  const auto both = jit([](const Array& a) { return std::pair(det(a), slogdet(a)); });
  const Array swap = eye(4, f64)[array({1, 0, 2, 3})];
  const Array pascal = array(
      {1.0, 1.0, 1.0, 1.0, 1.0, 2.0, 3.0, 4.0, 1.0, 3.0, 6.0, 10.0, 1.0, 4.0, 10.0, 20.0}, {4, 4});
  const auto [value, logarithm] =
      both(stack({pascal, 2 * swap, ones({4, 4}, f64), diag(array({1e200, 1e-200, -1e200, 1e-200})),
                  1e100 * pascal}));
  EXPECT_TRUE(is(value, "f64[5]", {1, -16, 0, -1, kInfinity}, 1e-14));
  EXPECT_TRUE(is(logarithm.sign, "f64[5]", {1, -1, 0, -1, 1}));
  EXPECT_TRUE(is(logarithm.logabsdet, "f64[5]",
                 {0, std::log(16), -kInfinity, 0, 400 * std::log(10)}, 1e-15));
  EXPECT_TRUE(is(det(zeros({2, 0, 0})), "f32[2]", {1, 1}));
}

TEST(Determinant, OfTheSmallestMatricesPivotsAndKeepsItsRange) {
  const Array a = array({{0.0, 2.0, 1.0}, {1.0, 1.0, 0.0}, {4.0, 0.0, 3.0}});
  const Array all =
      stack({a, a * array({1e200, 1e200, 1e-300}), ones_like(a), a.at({0, 2}).set(kNaN)});
  EXPECT_TRUE(is(det(all) * array({1.0, 1e-100, 1.0, 1.0}), "f64[4]", {-10, -10, 0, kNaN}, 1e-13));
  EXPECT_TRUE(is(slogdet(all).sign, "f64[4]", {-1, -1, 0, kNaN}));
  EXPECT_TRUE(is(det(array({{0, 2}, {3, 1}})), "f32[]", {-6}));
}

TEST(Determinant, HasTheCofactorsForGradientAtSingularMatricesToo) {
  const Array a = array({1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 1, 2, 0, 3,
                         4, 0, 5, 7, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0},
                        {5, 3, 3});
  const Array rows = astype(a, f64);
  const Array cofactors = cross(roll(rows, -1, -2), roll(rows, -2, -2));
  EXPECT_TRUE(agree(jit(vmap(grad(det)))(rows), cofactors, 1e-14));
  EXPECT_TRUE(is(jit(hessian(det))(array({{1.0, 2.0}, {2.0, 4.0}})), "f64[2,2,2,2]",
                 {0, 0, 0, 1, 0, 0, -1, 0, 0, -1, 0, 0, 1, 0, 0, 0}, 1e-14));
}

}  // namespace
}  // namespace systole::testing
