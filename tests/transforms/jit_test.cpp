#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using X = const Array&;

Array twice(X x) { return 2 * x; }

TEST(Jit, KeepsWhatItCapturedHoweverManyShapesFollow) {
  Array factor = full({17}, 2.F);
  const auto f = jit([&](const Array& x) { return sum(x) * factor[0]; });
  EXPECT_EQ(f(ones({1})).item<float>(), 2);
  factor = full({17}, 3.F);
  for (int size = 2; size < 70; ++size) f(ones({size}));
  EXPECT_EQ(f(ones({1})).item<float>(), 2);
}

TEST(Jit, TracesOnceForEachShapeDTypeAndFixedValue) {
  int traces = 0;
  const auto f = jit([&](X x, int power) { return ++traces, pow(x, power); });
  EXPECT_TRUE(is(f(array(2), 3), "i32[]", {8}));
  EXPECT_TRUE(is(f(array(3), 3), "i32[]", {27}));
  EXPECT_EQ(traces, 1);
  EXPECT_TRUE(is(f(array(3), 2), "i32[]", {9}));
  EXPECT_TRUE(is(f(array({3}), 2), "i32[1]", {9}));
  EXPECT_TRUE(is(f(array(3.0), 2), "f64[]", {9}));
  EXPECT_EQ(traces, 4);
}

TEST(Jit, TakesFunctionsWithNoInputsOrNoOutputs) {
  EXPECT_TRUE(is(jit([] { return arange(2); })(), "i32[2]", {0, 1}));
  EXPECT_TRUE(jit([](X) { return std::vector<Array>{}; })(array(1)).empty());
  EXPECT_TRUE(is(jit(twice)(zeros({0, 3})), "f32[0,3]", {}));
}

TEST(Jit, NestsAndCapturesTracedValues) {
  const auto outer = jit([](X x) { return jit([&](X y) { return x * y; })(x + 1); });
  EXPECT_TRUE(is(outer(array(3)), "i32[]", {12}));
  EXPECT_TRUE(is(grad(outer)(array(3.0)), "f64[]", {7}));
}

TEST(Jit, RecoversFromAnExceptionInTheFunction) {
  EXPECT_ERROR("matmul", jit([](X x) { return matmul(x, x); })(zeros({2, 3})));
  EXPECT_EQ(twice(array(2)).item<int>(), 4);
}

TEST(Jit, ReadingATracedValueSaysWhatToDo) {
  EXPECT_ERROR(
      "(bool[]) is being traced by jit, so it has no value yet; return it and read it outside, or "
      "branch on it with cond",
      jit([](X x) { return x > 0 ? x : -x; })(array(1)));
}

TEST(Jit, AnEscapedValueNamesItsTransform) {
  Array stored;
  grad([&](X x) { return stored = x * x; })(array(1.0));
  EXPECT_ERROR("(f64[]) was traced inside grad and has left that function", stored + 1);
  EXPECT_ERROR("was traced inside grad", stored.item<double>());
  EXPECT_ERROR("vmap: argument 0's field `weight` (f64[]) was traced inside grad",
               vmap([](const nn::Embedding& e) { return e.weight; })(nn::Embedding{stored}));
}

TEST(Jit, AnEmptyFieldIsNamed) {
  EXPECT_ERROR("jit: argument 1's field `weight` holds nothing",
               jit([](X x, const nn::Linear& f) { return f(x); })(zeros({2}), nn::Linear{}));
}

TEST(Donation, ADonatedArrayCannotBeUsedAgain) {
  const auto f = jit(twice, {.donate = {0}});
  const Array x = arange(20);
  EXPECT_EQ(sum(f(x)).item<int>(), 380);
  EXPECT_NE(f.stablehlo(x).find("tf.aliasing_output = 0"), std::string::npos);
  EXPECT_ERROR(
      "jit: argument 0 (i32[20]) was donated to an earlier jit call; use that call's result", f(x));
  EXPECT_ERROR("was donated", x + 1);
  EXPECT_ERROR("was donated", x.to_vector<int>());
  EXPECT_ERROR("cannot donate argument 1", jit(twice, {.donate = {1}})(array(1)));
}

TEST(Donation, AnOperationRecordedEarlierStillSeesTheOldValue) {
  const Array x = arange(20);
  const Array total = sum(x);
  block_until_ready(jit(twice, {.donate = {0}})(x));
  EXPECT_EQ(total.item<int>(), 190);
}

TEST(Donation, OneArrayMayFillSeveralPlaces) {
  const Array x = arange(2);
  const auto [a, b] =
      jit([](X p, X q) { return std::pair(p + 1, q + p); }, {.donate = {0, 1}})(x, x);
  EXPECT_TRUE(is(stack({a, b}), "i32[2,2]", {1, 2, 0, 2}));
}

}  // namespace
}  // namespace systole::testing
