// A branch that was not taken puts no NaN into a gradient.
#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using X = const Array&;

TEST(UntakenBranch, OfWhere) {
  const auto f = [](X x) {
    const Array r = sqrt(sum(x * x, 1));
    return sum(where(r > 0.5, r, 1));
  };
  const double root = std::sqrt(5);
  EXPECT_TRUE(is(grad(f)(array({{1.0, 2.0}, {3.0, 4.0}, {0.0, 0.0}})), "f64[3,2]",
                 {1 / root, 2 / root, 0.6, 0.8, 0, 0}, 1e-15));
}

TEST(UntakenBranch, OfAMaskedLogsumexp) {
  const auto f = [](X x) { return logsumexp(where(array({true, false}), x, -kInfinity)); };
  EXPECT_TRUE(is(grad(f)(array({0.0, 100.0})), "f64[2]", {1, 0}));
}

TEST(UntakenBranch, InEveryModeAndOrder) {
  const auto f = [](X x) {
    return sum(vmap(
        [](X a) { return cond(a > 0, [&] { return a * log(a); }, [&] { return a * a; }); })(x));
  };
  const Array x = array({-1.0, 0.0, 1.0});
  EXPECT_TRUE(is(jacrev(f)(x), "f64[3]", {-2, 0, 1}));
  EXPECT_TRUE(is(jacfwd(f)(x), "f64[3]", {-2, 0, 1}));
  const std::vector<double> curvature{2, 0, 0, 0, 2, 0, 0, 0, 1};
  EXPECT_TRUE(is(hessian(f)(x), "f64[3,3]", curvature));
  EXPECT_TRUE(is(jacrev(jacrev(f))(x), "f64[3,3]", curvature));
  EXPECT_TRUE(is(jacrev(jacfwd(f))(x), "f64[3,3]", curvature));
}

TEST(UntakenBranch, BehindAMatrixProductOrAConvolution) {
  const Array rows = array({{1.0, 2.0}, {kNaN, kInfinity}});
  const auto masked = [](X y) { return sum(where(array({true, false}), ravel(y), 0)); };
  EXPECT_TRUE(
      is(grad([&](X w) { return masked(matmul(rows, w)); })(ones({2}, f64)), "f64[2]", {1, 2}));
  EXPECT_TRUE(
      is(grad([&](X w) { return masked(conv(expand_dims(rows, 0), w)); })(ones({1, 2, 1}, f64)),
         "f64[1,2,1]", {1, 2}));
  // One that was taken keeps its NaN.
  const auto second = [&](X w) { return sum(where(array({false, true}), matmul(rows, w), 0)); };
  EXPECT_TRUE(is(grad(second)(ones({2}, f64)), "f64[2]", {kNaN, kInfinity}));
}

TEST(UntakenBranch, BehindATunedKernel) {
  const Array known = arange(256) < 200;
  const Array x = where(expand_dims(known, 1), ones({256, 16}), kNaN);
  const auto loss = [&](const nn::Linear& f) { return sum(where(expand_dims(known, 1), f(x), 0)); };
  const nn::Linear gradient = grad(loss)(nn::Linear::init(random::key(0), 16, 16));
  EXPECT_TRUE(agree(gradient, nn::Linear{full({16, 16}, 200.0), full({16}, 200.0)}));
}

}  // namespace
}  // namespace systole::testing
