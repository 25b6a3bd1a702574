#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using X = const Array&;

Array same(X x) { return x; }

TEST(CustomJvp, ItsRuleServesBothModes) {
  // Computed as it is written, the slope at 1000 would be NaN.
  const auto f = custom_jvp([](X x) { return log(1 + exp(x)); },
                            [](X x, X, X dx) { return dx * nn::sigmoid(x); });
  EXPECT_TRUE(is(jvp(f, array(1000.0), array(3.0)).second, "f64[]", {3}));
  EXPECT_TRUE(is(jit(vmap(grad(f)))(array({0.0, 1000.0})), "f64[2]", {0.5, 1}));
  EXPECT_TRUE(is(grad(grad(f))(array(0.0)), "f64[]", {0.25}));
}

TEST(CustomJvp, TakesIntegersAndStaticValues) {
  const auto f =
      custom_jvp([](X x, X, double) { return round(x); },
                 [](X, X n, double factor, X, X dx, X, double) { return dx * n * factor; });
  EXPECT_TRUE(is(grad(f)(array(0.3), array(3), 0.5), "f64[]", {1.5}));
}

TEST(CustomJvp, ItsRuleMayHoldACheckpoint) {
  const auto f = custom_jvp(round, [](X x, X, X dx) { return jvp(checkpoint(sin), x, dx).second; });
  EXPECT_TRUE(is(grad(f)(array(1.0)), "f64[]", {std::cos(1)}, 1e-15));
}

TEST(CustomJvp, RefusesARuleThatIsNotLinearOrHasTheWrongType) {
  EXPECT_ERROR("custom_jvp: reverse mode needs a rule that is linear in the tangents",
               grad(custom_jvp(same, [](X, X, X dx) { return dx * dx; }))(array(1.0)));
  EXPECT_ERROR("custom_jvp: the result is f64[], but the rule returns f32[2] for it",
               grad(custom_jvp(same, [](X, X, X) { return ones({2}); }))(array(1.0)));
}

TEST(CustomVjp, MayClipTheGradientOfEachMember) {
  const auto clipped = custom_vjp(same, [](X, X, X dy) { return clip(dy, -1, 1); });
  const auto loss = [&](X w) {
    return sum(vmap([&](X x) { return clipped(w) * x; })(array({0.25, 7.0})));
  };
  EXPECT_TRUE(
      is(grad([&](X x) { return sum(vmap(clipped)(x) * array({0.25, 7.0})); })(zeros({2}, f64)),
         "f64[2]", {0.25, 1}));
  // The members share this value, so it is clipped once.
  EXPECT_TRUE(is(grad(loss)(array(1.0)), "f64[]", {1}));
}

TEST(CustomVjp, ForwardModeHasTheJacobianOfARuleThatIsNotLinear) {
  const auto f = custom_vjp(round, [](X, X, X dy) { return 2 * dy + sign(flip(dy)); });
  EXPECT_TRUE(is(jacrev(f)(zeros({2})), "f32[2,2]", {2, 1, 1, 2}));
  EXPECT_TRUE(is(jvp(f, zeros({2}), array({10.0F, 1.0F})).second, "f32[2]", {21, 12}));
  const Array many = ones({20'000});
  EXPECT_ERROR("at most 10000 times, got f32[20000]; use reverse mode", jvp(f, many, many));
  const auto loss = [&](X x) { return sum(fori_loop(0, 1, [&](X, X a) { return f(a); }, x)); };
  EXPECT_TRUE(agree(grad(loss)(many), 3 * many));
}

TEST(CustomVjp, ThatJacobianMayBeComplex) {
  const std::complex factor(2.0, 3.0);
  const auto f = custom_vjp(round, [&](X, X, X dy) { return stop_gradient(dy * factor); });
  EXPECT_TRUE(is(jvp(f, array(factor), array(std::complex(1.0, 1.0))).second, "c128[]", {-1, 5}));
}

TEST(CustomVjp, AroundACustomJvpGivesEachModeItsOwnRule) {
  const auto f = custom_vjp(custom_jvp(round, [](X, X, X dx) { return 2 * dx; }),
                            [](X, X, X dy) { return 3 * dy; });
  EXPECT_TRUE(is(jacfwd(f)(array(1.0)), "f64[]", {2}));
  EXPECT_TRUE(is(jacrev(f)(array(1.0)), "f64[]", {3}));
}

TEST(CustomVjp, InABranchThatAMemberDoesNotTakeGivesItNoNaN) {
  const auto root = custom_vjp(sqrt, [](X, X y, X dy) { return dy / (2 * y); });
  const auto f = [&](X x) { return sum(vmap([&](X a) { return cond(a > 0, root, same, a); })(x)); };
  EXPECT_TRUE(is(grad(f)(array({4.0, -1.0})), "f64[2]", {0.25, 1}));
}

TEST(CustomVjp, AnArrayThatHoldsNothingIsZero) {
  const auto f = custom_vjp([](X x, X y) { return x * y; },
                            [](X, X y, X, X dz) { return std::tuple(dz * y, Array()); });
  EXPECT_TRUE(agree(grad<0, 1>(f)(array(2.0), array(3.0)), std::tuple(array(3.0), array(0.0))));
  EXPECT_ERROR("custom_vjp: the rule must return 2 arrays",
               grad(custom_vjp([](X x, X y) { return x * y; }, [](X, X, X, X dz) { return dz; }))(
                   array(2.0), array(3.0)));
}

TEST(CustomVjp, ItsRuleMayRunALoop) {
  // The fixed point of x = a cos(x), and the adjoint's own fixed point.
  const auto iterate = [](const auto& step, X start) {
    return while_loop([&](X x) { return abs(step(x) - x) > 1e-15; }, step, start);
  };
  const auto solve =
      custom_vjp([&](X a) { return iterate([&](X x) { return a * cos(x); }, a); },
                 [&](X a, X x, X dx) {
                   return cos(x) * iterate([&](X u) { return dx - a * sin(x) * u; }, dx);
                 });
  const double x = 0.45018361129487355;
  EXPECT_TRUE(is(grad(solve)(array(0.5)), "f64[]", {std::cos(x) / (1 + 0.5 * std::sin(x))}, 1e-13));
  EXPECT_TRUE(agree(jacfwd(solve)(array(0.5)), grad(solve)(array(0.5)), 1e-13));
  EXPECT_TRUE(agree(hessian(solve)(array(0.5)), grad(grad(solve))(array(0.5)), 1e-9));
}

TEST(Checkpoint, KeepsNothingFromInsideItsFunction) {
  const auto stacks = [](const auto& layer) {
    const auto loss = [&](X x) { return fori_loop(0, 77, [&](X, X a) { return layer(a); }, x); };
    return to_stablehlo(grad(loss), array(1.0)).find("tensor<77x5xf64>") != std::string::npos;
  };
  const auto wide = [](X a) { return sum(sin(a * arange(5))); };
  EXPECT_TRUE(stacks(wide));
  EXPECT_FALSE(stacks(checkpoint(wide)));
}

}  // namespace
}  // namespace systole::testing
