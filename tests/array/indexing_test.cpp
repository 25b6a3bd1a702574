// Expected values are NumPy's and JAX's, worked by hand.
#include "pjrt/executable.hpp"
#include "support/arrays.hpp"

namespace systole::testing {
namespace {

using X = const Array&;

Array table() { return reshape(arange(20), {4, 5}); }

/// Slices take another way inside a trace.
template <class F>
::testing::AssertionResult gives(const F& f, const std::string& type,
                                 const std::vector<double>& expected) {
  const auto eager = is(f(), type, expected);
  return eager ? is(jit(f)(), type, expected) : eager;
}

TEST(Slicing, ReversesAnyNumberOfTimes) {
  const Slice back = slice({}, {}, -1);
  EXPECT_TRUE(
      gives([&] { return arange(8)[back][back][back][back]; }, "i32[8]", {0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_TRUE(gives([] { return arange(8)[slice(6, -100, -3)]; }, "i32[3]", {6, 3, 0}));
}

TEST(Slicing, ClipsBoundsBesideAnIndexArray) {
  EXPECT_TRUE(gives([] { return table()[{slice(-100, 4), array({0, 1})}]; }, "i32[4,2]",
                    {0, 1, 5, 6, 10, 11, 15, 16}));
}

TEST(Slicing, PutsIndexArraysFirstIfTheyAreApart) {
  const Array x = zeros({2, 3, 4, 5});
  const Array pair = array({0, 1});
  EXPECT_EQ((x[{slice(), pair, 1}].shape()), (Shape{2, 2, 5}));
  EXPECT_EQ((x[{slice(), pair, slice(), 1}].shape()), (Shape{2, 2, 4}));
  EXPECT_EQ((x[{newaxis, 0, ellipsis, newaxis, slice(1, 3)}].shape()), (Shape{1, 3, 4, 1, 2}));
}

TEST(Slicing, TakesAMaskThatIsNotTraced) {
  EXPECT_TRUE(is(table()[table() % 7 == 0], "i32[3]", {0, 7, 14}));
  EXPECT_ERROR("the mask (bool[4,5]) is being traced by jit",
               jit([](X x) { return x[x > 3]; })(table()));
}

TEST(Slicing, ALoopOverBatchesCompilesOnce) {
  const Array x = array(std::vector<int>{1, 2, 3, 4, 5, 6, 7, 8});
  const std::size_t before = detail::pjrt::program_count();
  for (int i = 0; i < 8; i += 2) EXPECT_EQ(sum(x[slice(i, i + 2)]).item<int>(), 2 * i + 3);
  EXPECT_LE(detail::pjrt::program_count(), before + 1);
}

TEST(Slicing, NamesWhatIsWrong) {
  EXPECT_ERROR("the indices cover 3 axes, which is too many for i32[4,5]", table()[{0, 0, 0}]);
  EXPECT_ERROR("index -6 is out of range for axis 1 of i32[4,5]", table()[{0, -6}]);
  EXPECT_ERROR("the step of a slice cannot be 0", table()[slice(0, 1, 0)]);
  EXPECT_ERROR("only one ellipsis", table()[{ellipsis, ellipsis}]);
}

TEST(DynamicSlice, MovesEachBlockInsideByItself) {
  const auto f =
      jit([](X i, X j) { return dynamic_slice(dynamic_slice(arange(10), {i}, {4}), {j}, {1}); });
  EXPECT_TRUE(is(f(array(9), array(0)), "i32[1]", {6}));
  EXPECT_TRUE(is(f(array(3), array(5)), "i32[1]", {6}));
}

TEST(Updates, ApplyEveryValueAndSkipPlacesOutOfRange) {
  const At at = array({10, 20, 30}).at(array({0, 7, 0, -1, -4}));
  const Array values = array({2, 3, 4, 5, 6});
  EXPECT_TRUE(is(stack({at.set(values), at.add(values), at.subtract(values), at.multiply(values),
                        at.min(values), at.max(9 * values)}),
                 "i32[6,3]", {4, 20, 5, 16, 20, 35, 4, 20, 25, 80, 20, 150, 2, 20, 5, 36, 20, 45}));
  EXPECT_TRUE(is(arange(3).at(array(3)).set(9), "i32[3]", {0, 1, 2}));
}

TEST(Updates, TheLastOfManyWins) {
  EXPECT_TRUE(
      is(zeros({3}, i32).at(arange(1000) % 3).set(arange(1000)), "i32[3]", {999, 997, 998}));
}

TEST(Updates, TakeStepsAndMasks) {
  EXPECT_TRUE(gives([] { return arange(6).at(slice({}, {}, -2)).set(array({7, 8, 9})); }, "i32[6]",
                    {0, 9, 2, 8, 4, 7}));
  EXPECT_TRUE(gives([] { return arange(4).at(arange(4) > 1).add(10); }, "i32[4]", {0, 1, 12, 13}));
}

TEST(Updates, RefuseValuesThatDoNotFit) {
  EXPECT_ERROR("at().set: i32[4,5] cannot hold values of f32", (void)table().at(0).set(0.5));
  EXPECT_ERROR("at().add: the values (i32[4]) must broadcast to the shape of the places, [5]",
               (void)table().at(0).add(arange(4)));
}

TEST(SegmentSum, IdsOutOfRangeGetNoGradient) {
  const auto f = [](X x) { return sum(segment_sum(x, array({2, 3}), 2)); };
  EXPECT_TRUE(is(grad(f)(ones({2})), "f32[2]", {0, 0}));
  EXPECT_TRUE(is(segment_sum(array({1, 2, 4, 8}), array({1, -1, 1, 0}), 2), "i64[2]", {8, 5}));
}

}  // namespace
}  // namespace systole::testing
