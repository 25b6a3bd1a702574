#include "linalg/measures.hpp"

namespace systole::testing {
namespace {

using namespace linalg;

TEST(Products, OfIntegersAreKnown) {
  const auto products = jit([](const Array& x, const Array& y) {
    return std::tuple(outer(x, y[slice(0, 2)]), cross(stack({x, y}, 1), y, 0),
                      kron(reshape(x, {3, 1}), y[slice(0, 2)]), kron(x[slice(1, 3)], y));
  });
  const auto [table, normal, blocks, flat] = products(array({1, 2, 3}), array({4, 5, 6}));
  EXPECT_TRUE(is(table, "i32[3,2]", {4, 5, 8, 10, 12, 15}));
  EXPECT_TRUE(is(normal, "i32[3,2]", {-3, 0, 6, 0, -3, 0}));
  EXPECT_TRUE(agree(blocks, table));
  EXPECT_TRUE(is(flat, "i32[6]", {8, 10, 12, 12, 15, 18}));
}

TEST(Products, PowersGiveFibonacciNumbers) {
  const Array step = array({{1, 1}, {1, 0}});
  EXPECT_TRUE(is(stack({matrix_power(step, 0), matrix_power(step, 11)}), "i32[2,2,2]",
                 {1, 0, 0, 1, 144, 89, 89, 55}));
  EXPECT_TRUE(is(matrix_power(step, -3), "f32[2,2]", {-1, 2, 2, -3}));
}

TEST(Products, DiagonalsEndAtEitherEdge) {
  const Array a = reshape(arange(12), {4, 3});
  const Array each = concat({diagonal(a), diagonal(a, 1), diagonal(a, -2), diagonal(a, 3),
                             diagonal(a, INT64_MIN), expand_dims(trace(a, -1), 0)});
  EXPECT_TRUE(is(each, "i64[8]", {0, 4, 8, 1, 5, 6, 10, 21}));
}

TEST(Diagonal, OfALargeMatrixHasItsEntriesAndTheirGradient) {
  const Array a = reshape(arange(2 * 70 * 80, f64), {2, 70, 80});
  EXPECT_TRUE(agree(linalg::diagonal(a, -3)[1], 73 * 80 + 81 * arange(67, f64)));
  const auto f = [](const Array& x) { return sum(linalg::trace(x, 12)); };
  EXPECT_TRUE(agree(grad(f)(a)[1], eye(70, 80, 12, f64)));
}

}  // namespace
}  // namespace systole::testing
