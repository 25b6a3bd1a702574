#include <numbers>

#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using X = const Array&;

struct Mlp {
  nn::Linear hidden, output;
  SYSTOLE_FIELDS(hidden, output)
  Array operator()(X x) const { return output(nn::relu(hidden(x))); }
};

TEST(Grad, HasTheTypeOfItsArgument) {
  const Mlp model{nn::Linear{array({{2.0, -1.0}}), array({0.0, 0.0})},
                  nn::Linear{array({{3.0}, {5.0}}), std::nullopt}};
  const auto [loss, gradients] =
      value_and_grad([](const Mlp& m, X x) { return sum(m(x)); })(model, array({4.0}));
  EXPECT_TRUE(is(loss, "f64[]", {24}));
  EXPECT_TRUE(is(gradients.hidden.weight, "f64[1,2]", {12, 0}));
  EXPECT_TRUE(is(gradients.output.weight, "f64[2,1]", {8, 0}));
}

TEST(Grad, ChoosesArgumentsAndPassesOnAuxiliaryResults) {
  const auto f = [](X x, int n, X y) { return std::pair(n * x * y * y, x > y); };
  const auto [gradients, greater] = grad<2, 0>(f)(array(3.0), 2, array(5.0));
  EXPECT_TRUE(is(std::get<0>(gradients), "f64[]", {60}));
  EXPECT_TRUE(is(std::get<1>(gradients), "f64[]", {50}));
  EXPECT_TRUE(is(greater, "bool[]", {0}));
}

TEST(Grad, NestedDerivativesAreNotConfused) {
  const auto f = [](X x) { return x * grad([&](X y) { return x + y; })(x); };
  EXPECT_TRUE(is(grad(f)(array(5.0)), "f64[]", {1}));
}

TEST(Grad, PassesThroughCastsAndStopsWhereTold) {
  EXPECT_TRUE(
      is(grad([](X x) { return astype(x, f64) * stop_gradient(x) + astype(x, i32); })(array(3.0F)),
         "f32[]", {3}));
  EXPECT_TRUE(is(grad([](X) { return array(1.0); })(ones({2})), "f32[2]", {0, 0}));
}

TEST(Grad, IsSaneAtKinks) {
  EXPECT_TRUE(is(grad([](X x) { return sum(pow(x, arange(3))); })(array(0.0)), "f64[]", {1}));
  EXPECT_TRUE(is(grad([](X x) { return abs(x) + nn::relu(x); })(array(0.0)), "f64[]", {0}));
  EXPECT_TRUE(is(grad(nn::softplus)(array(0.0)), "f64[]", {0.5}));
  EXPECT_TRUE(is(grad([](X x) { return hypot(x, x); })(array(0.0)), "f64[]", {0}));
  EXPECT_TRUE(
      is(grad([](X x) { return max(x); })(array({1.0, 1.0, 0.0})), "f64[3]", {0.5, 0.5, 0}));
}

TEST(Grad, OfDigammaHoldsFarBelowZero) {
  // The slope is the sum of 1 / (x + k)^2 from k = 0, which is pi^2 / 2 at x = 0.5.
  double expected = std::numbers::pi * std::numbers::pi / 2;
  for (int k = 0; k <= 9; ++k) expected += 1 / std::pow(k + 0.5, 2);
  EXPECT_TRUE(is(grad(digamma)(array(-9.5)), "f64[]", {expected}, 1e-13));
}

TEST(Grad, RefusesWhatHasNoGradient) {
  EXPECT_ERROR("must return a float scalar, got f32[2]", grad([](X x) { return x; })(ones({2})));
  EXPECT_ERROR("argument 0's field `weight` is i32[]",
               grad([](const nn::Embedding& e) { return e.weight; })(nn::Embedding{array(1)}));
  EXPECT_ERROR("argument 0 holds no array", grad([](double x) { return array(x); })(1.0));
}

TEST(Vjp, PullsBackManyCotangents) {
  const auto [y, pull] = vjp([](X x) { return x * x; }, array({1.0, 2.0}));
  EXPECT_TRUE(is(y, "f64[2]", {1, 4}));
  EXPECT_TRUE(is(vmap(pull)(array({{1.0, 0.0}, {0.0, 1.0}})), "f64[2,2]", {2, 0, 0, 4}));
  const auto& again = pull;
  EXPECT_ERROR("the result is f64[2], but its cotangent is f32[2]", again(ones({2})));
}

TEST(Vjp, TakesSeveralArguments) {
  const auto [y, pull] = vjp([](X a, X b) { return a * b; }, array(2.0), array(3.0));
  EXPECT_TRUE(agree(pull(array(1.0)), std::tuple(array(3.0), array(2.0))));
}

TEST(Vmap, PutsTheBatchWhereItIsAsked) {
  EXPECT_TRUE(is(vmap(negative, {}, -1)(array({{1, 2}, {3, 4}})), "i32[2,2]", {-1, -3, -2, -4}));
  EXPECT_ERROR("the result is f32[], so the batch cannot become its axis 1",
               vmap(negative, {}, 1)(zeros({2})));
}

TEST(Vmap, ChangesNoDType) {
  EXPECT_TRUE(is(vmap([](X x) { return floor_divide(x, 5); })(array({-1, 7})), "i32[2]", {-1, 1}));
  for (const std::int64_t count : {1, 2})
    EXPECT_TRUE(is(prod(full({count}, 2, i8)), "i64[]", {2.0 * static_cast<double>(count)}));
}

TEST(Vmap, MapsOverChosenAxes) {
  const auto f = [](X x, X y) { return sum(x) * y; };
  EXPECT_TRUE(
      is(vmap(f, {1, std::nullopt})(array({{1, 2}, {3, 4}}), array(10)), "i64[2]", {40, 60}));
  EXPECT_ERROR("the batch has 2 members, but argument 1 is f32[3]",
               vmap(f)(zeros({2}), zeros({3})));
  EXPECT_ERROR("argument 1 is f32[], which has no axis 0", vmap(f)(zeros({2}), zeros({})));
}

}  // namespace
}  // namespace systole::testing
