// Expected values are NumPy's, worked by hand or by <cmath>.
#include "support/arrays.hpp"

namespace systole::testing {
namespace {

Array grid() { return array({{1, 5, 3}, {4, 2, 6}}); }

TEST(Creation, TheDTypeFollowsTheElements) {
  EXPECT_TRUE(is(array({1.0F, 2.0F}), "f32[2]", {1, 2}));
  EXPECT_TRUE(is(array(2.0), "f64[]", {2}));
  EXPECT_TRUE(
      is(array(std::vector<std::uint8_t>{1, 2, 3, 255}, {2, 2}), "u8[2,2]", {1, 2, 3, 255}));
  EXPECT_TRUE(is(array(std::vector<bool>{true, false}), "bool[2]", {1, 0}));
  EXPECT_TRUE(is(full({2}, 1.5), "f32[2]", {1.5, 1.5}));
  EXPECT_TRUE(is(arange(5, -3, -3), "i32[3]", {5, 2, -1}));
  EXPECT_TRUE(is(arange(0), "i32[0]", {}));
  EXPECT_ERROR("array: shape [2,2] needs 4 elements, got 3", array({1, 2, 3}, {2, 2}));
  EXPECT_ERROR("the rows must all have the same length", array({{1, 2}, {3}}));
  EXPECT_ERROR("zeros: extents cannot be negative", zeros({-1}));
  EXPECT_ERROR("at most 2^48 elements", ones({1LL << 40, 1LL << 40}));
}

TEST(Reading, ConvertsWhatFits) {
  EXPECT_EQ(array({127.9, -128.9, -2.9}).to_vector<std::int8_t>(),
            (std::vector<std::int8_t>{127, -128, -2}));
  EXPECT_ERROR("5000000000 does not fit in i32", array(std::int64_t{5'000'000'000}).item<int>());
  EXPECT_ERROR("-1 does not fit in u64", array(-1).item<std::uint64_t>());
  for (const double number : {0x1p31, -0x1p31 - 1, kInfinity, kNaN})
    EXPECT_ERROR("does not fit in i32", array({0.0, number}).to_vector<int>());
  EXPECT_EQ((array(std::int64_t{1} << 62) + 1).item<std::int64_t>(), (std::int64_t{1} << 62) + 1);
  EXPECT_EQ(astype(array(0.1), f16).item<float>(), 0.0999755859375F);
  EXPECT_ERROR("item: needs an array of one element, got i32[2,3]", grid().item<int>());
  EXPECT_ERROR("holds nothing", Array().shape());
}

TEST(Promotion, ANumberNeverWidensAnArray) {
  EXPECT_EQ((ones({}, bf16) * 2.0).dtype(), bf16);
  EXPECT_EQ((ones({}, i8) + 1LL).dtype(), i8);
  EXPECT_TRUE(is(array({1, 2}) * 0.5, "f32[2]", {0.5, 1}));
  EXPECT_TRUE(is(array(true) + 1, "i32[]", {2}));
  EXPECT_TRUE(is(array(4294967295U) + array(std::int8_t{0}), "i64[]", {4294967295}));
  EXPECT_TRUE(is(array(1.0) * 0.1, "f64[]", {0.1}));
  EXPECT_ERROR("add: the number 300 does not fit in u8", ones({}, u8) + 300);
}

TEST(Elementwise, MatchesTheCLibrary) {
  using Case = std::pair<Array (*)(const Array&), double (*)(double)>;
  for (const auto& [ours, theirs] : std::vector<Case>{{exp, std::exp},
                                                      {expm1, std::expm1},
                                                      {log, std::log},
                                                      {log1p, std::log1p},
                                                      {sqrt, std::sqrt},
                                                      {sin, std::sin},
                                                      {cos, std::cos},
                                                      {tanh, std::tanh},
                                                      {abs, std::fabs},
                                                      {floor, std::floor},
                                                      {ceil, std::ceil}}) {
    EXPECT_TRUE(
        is(ours(array({-0.7, 0.0, 2.5})), "f64[3]", {theirs(-0.7), theirs(0), theirs(2.5)}, 1e-15));
  }
}

TEST(Elementwise, DivisionRoundsDown) {
  const Array x = array({-1, 7, -7, 5});
  const Array y = array({3, -2, -2, 0});
  EXPECT_TRUE(is(remainder(x, y), "i32[4]", {2, -1, -1, 0}));
  EXPECT_TRUE(is(floor_divide(x, y), "i32[4]", {-1, -4, 3, 0}));
  EXPECT_TRUE(is(floor_divide(array({1.0, -1.0, 1.0}), array({0.1, 4.0, 0.0})), "f64[3]",
                 {9, -1, kInfinity}));
  EXPECT_TRUE(is(x / 2, "f32[4]", {-0.5, 3.5, -3.5, 2.5}));
}

TEST(Elementwise, ComparisonsAndBits) {
  const Array x = array({-4, 0, 5});
  EXPECT_TRUE(is(stack({x < 0, x <= 0, x == 0, x != 0, x >= 0, x > 0}), "bool[6,3]",
                 {1, 0, 0, 1, 1, 0, 0, 1, 0, 1, 0, 1, 0, 1, 1, 0, 0, 1}));
  EXPECT_TRUE(is(stack({x & 6, x | 1, x ^ 1, ~x, x << 1, x >> 1}), "i32[6,3]",
                 {4, 0, 4, -3, 1, 5, -3, 1, 4, 3, -1, -6, -8, 0, 10, -2, 0, 2}));
  EXPECT_TRUE(is(logical_and(x, logical_or(x < 0, false)), "bool[3]", {1, 0, 0}));
  EXPECT_TRUE(is(clip(x, -1, 2), "i32[3]", {-1, 0, 2}));
}

TEST(Elementwise, NaNIsKept) {
  const Array x = array({kNaN, kInfinity, 0.0});
  EXPECT_TRUE(is(maximum(x, 1), "f64[3]", {kNaN, kInfinity, 1}));
  EXPECT_TRUE(is(min(x), "f64[]", {kNaN}));
  EXPECT_TRUE(is(stack({isnan(x), isfinite(x)}), "bool[2,3]", {1, 0, 0, 0, 0, 1}));
}

TEST(Manipulation, MovesElements) {
  EXPECT_TRUE(is(matrix_transpose(grid()), "i32[3,2]", {1, 4, 5, 2, 3, 6}));
  EXPECT_TRUE(is(flip(reshape(grid(), {-1, 2}), 0), "i32[3,2]", {2, 6, 3, 4, 1, 5}));
  EXPECT_TRUE(is(squeeze(expand_dims(split(grid(), 3, 1)[1], 0)), "i32[2]", {5, 2}));
  EXPECT_TRUE(is(concat({grid()[-1], array({0.5F})}), "f32[4]", {4, 2, 6, 0.5}));
}

TEST(Indexing, WrapsNegativeIndices) {
  EXPECT_TRUE(is(slice_in_dim(grid(), -100, -1, 1), "i32[2,2]", {1, 5, 4, 2}));
  EXPECT_TRUE(is(take(grid(), array({4, 0})), "i32[2]", {2, 1}));
  EXPECT_TRUE(is(take(grid(), array({{-1, 2}}), 1), "i32[2,1,2]", {3, 3, 6, 6}));
  EXPECT_TRUE(is(take_along_axis(grid(), array({{1, 0, 1}}), 0), "i32[1,3]", {4, 5, 6}));
  EXPECT_TRUE(is(arange(300)[array(std::uint8_t{255})], "i32[]", {255}));
  EXPECT_ERROR("index 2 is out of range for axis 0 of i32[2,3]", grid()[2]);
  EXPECT_ERROR("the indices must be of an integer dtype", grid()[array(0.0)]);
}

TEST(Indexing, OutOfRangeGivesNoPlausibleNumber) {
  const Array x = array({1.0, 2.0, 3.0}), strays = array({0, 3, -4, -3});
  const auto read = [](const Array& table, const Array& indices) { return table[indices]; };
  for (const Array& got : {x[strays], take(x, strays), take_along_axis(x, strays),
                           jit(read)(x, strays), vmap(read, {std::nullopt, 0})(x, strays)})
    EXPECT_TRUE(is(got, "f64[4]", {1, kNaN, kNaN, 1}));
  EXPECT_TRUE(is(astype(grid(), f32)[{slice(), array({3, 0})}], "f32[2,2]", {kNaN, 1, kNaN, 4}));
  EXPECT_TRUE(is(astype(x, i32)[strays], "i32[4]", {1, INT32_MIN, INT32_MIN, 1}));
  EXPECT_TRUE(is(x[array(std::int64_t{1} << 32)], "f64[]", {kNaN}));
  EXPECT_ERROR("an index is out of range for u8[3]", astype(x, u8)[strays]);
  EXPECT_ERROR("an index is out of range for bool[3]", jit(read)(x > 1, strays));
  EXPECT_TRUE(is(grad([&](const Array& v) { return nansum(v[strays]); })(x), "f64[3]", {2, 0, 0}));
}

TEST(Indexing, AnEmptyArrayIsNoErrorInALoopThatNeverRuns) {
  const Array none = zeros({0});
  const auto add = [&](const Array& i, const Array& total) { return total + none[i]; };
  EXPECT_TRUE(is(fori_loop(0, 0, add, array(7.F)), "f32[]", {7}));
  EXPECT_TRUE(is(fori_loop(array(0), array(0), add, array(7.F)), "f32[]", {7}));
  EXPECT_TRUE(is(fori_loop(
                     3, 1, [&](const Array&, const Array&) { return none[0]; }, array(7.F)),
                 "f32[]", {7}));
  EXPECT_TRUE(is(fori_loop(0, 1, add, array(7.F)), "f32[]", {kNaN}));
}

TEST(Reductions, OfIntegersHaveRoomForTheirTotals) {
  EXPECT_TRUE(is(sum(full({20'000'000}, 255, u8)), "u64[]", {5.1e9}));
  const Array large = full({3}, 2'000'000'000);
  EXPECT_TRUE(is(cumulative_sum(large), "i64[3]", {2e9, 4e9, 6e9}));
  EXPECT_TRUE(is(segment_sum(large, zeros({3}, i32), 1), "i64[1]", {6e9}));
  EXPECT_TRUE(is(prod(full({2}, 100'000)), "i64[]", {1e10}));
}

TEST(Reductions, WorkAlongAxes) {
  EXPECT_TRUE(is(sum(grid()), "i64[]", {21}));
  EXPECT_TRUE(is(max(grid(), -1), "i32[2]", {5, 6}));
  EXPECT_TRUE(is(mean(grid(), 0, true), "f32[1,3]", {2.5, 3.5, 4.5}));
  EXPECT_TRUE(is(sum(grid() > 2, {0, 1}), "i32[]", {4}));
  EXPECT_TRUE(is(stack({all(grid() > 1, 1), any(grid() > 5, 1)}), "bool[2,2]", {0, 1, 0, 1}));
  EXPECT_TRUE(is(sum(ones({4096}, bf16)), "bf16[]", {4096}));
  EXPECT_TRUE(is(logsumexp(array({{1000.0, 1000.0}, {-kInfinity, -kInfinity}}), 1), "f64[2]",
                 {1000 + std::log(2), -kInfinity}, 1e-15));
}

TEST(Reductions, OrderTiesAndNaNAsNumPyDoes) {
  const Array x = array({2.0, kNaN, -1.0, 2.0});
  EXPECT_TRUE(is(argsort(x), "i32[4]", {2, 0, 3, 1}));
  EXPECT_TRUE(is(sort(x), "f64[4]", {-1, 2, 2, kNaN}));
  EXPECT_TRUE(is(argmin(x), "i32[]", {1}));
  EXPECT_TRUE(is(argmax(array({{1, 7, 7}, {0, 0, 0}}), 1), "i32[2]", {1, 0}));
}

TEST(Matmul, FollowsNumPysShapes) {
  EXPECT_TRUE(is(matmul(grid(), matrix_transpose(grid())), "i32[2,2]", {35, 32, 32, 56}));
  EXPECT_TRUE(is(matmul(array({1, -1}), grid()), "i32[3]", {-3, 3, -3}));
  EXPECT_TRUE(is(matmul(array({{1, 1}}), stack({grid(), 2 * grid()})), "i32[2,1,3]",
                 {5, 7, 9, 10, 14, 18}));
  EXPECT_TRUE(is(matmul(zeros({2, 0}), zeros({0, 2})), "f32[2,2]", {0, 0, 0, 0}));
}

TEST(ShapeErrors, AreThrownAtTheCallWithTheShapes) {
  EXPECT_ERROR("matmul: inner sizes must agree, got f32[64,128] and f32[256,65]",
               matmul(zeros({64, 128}), zeros({256, 65})));
  EXPECT_ERROR("got i32[2,3] and f32[2]", grid() + zeros({2}));
  EXPECT_ERROR("sum: axis 2 is out of range for i32[2,3]", sum(grid(), 2));
  EXPECT_ERROR("axis 1 of i32[2,3] is named twice", sum(grid(), {1, -1}));
  EXPECT_ERROR("max: an empty axis", max(zeros({0})));
  EXPECT_ERROR("the 6 elements of i32[2,3] do not make shape [4,-1]", reshape(grid(), {4, -1}));
  EXPECT_ERROR("concat: shapes may differ only along axis 0", concat({grid(), zeros({2, 2})}));
}

}  // namespace
}  // namespace systole::testing
