#include "linalg/measures.hpp"

namespace systole::testing {
namespace {

using namespace linalg;

TEST(Norm, OfAVectorInEachOrder) {
  const Array x = array({3.0, 0.0, -4.0});
  const Array each =
      stack({norm(x), norm(x, 0), norm(x, 1), norm(x, 3), norm(x, -1), norm(x, kInfinity),
             norm(x, -kInfinity), norm(x[slice({}, {}, 2)], -2)});
  EXPECT_TRUE(is(each, "f64[8]", {5, 2, 7, std::cbrt(91), 0, 4, 0, 2.4}, 1e-15));
}

TEST(Norm, OfAMatrixInEachOrder) {
  // Its singular values are sqrt(45) and sqrt(5).
  const Array a = array({{3.0, 0.0}, {-4.0, 5.0}});
  const Array each =
      stack({norm(a, "fro"), norm(a, "nuc"), norm(a, 2), norm(a, -2), norm(a, 1), norm(a, -1),
             norm(a, kInfinity), norm(a, -kInfinity), norm(a, 1, {1, 0})});
  EXPECT_TRUE(is(each, "f64[9]",
                 {std::sqrt(50), std::sqrt(80), std::sqrt(45), std::sqrt(5), 7, 5, 9, 3, 9},
                 1e-15));
}

TEST(Norm, KeepsAxesAndTakesEmptyOnes) {
  EXPECT_EQ(type_name(norm(ones({2, 3, 4}, c64), "fro", {0, 2}, true)), "f32[1,3,1]");
  EXPECT_EQ(type_name(matrix_norm(ones({2, 3, 4}, f16), 1, true)), "f16[2,1,1]");
  EXPECT_TRUE(is(stack({norm(zeros({0})), norm(zeros({0}), kInfinity), norm(zeros({0, 2}), 2)}),
                 "f32[3]", {0, 0, 0}));
}

TEST(Norm, NeitherOverflowsNorUnderflows) {
  const Array sizes = array({6e37F, 1e-37F, 1.0F});
  const Array x = outer(sizes, array({3.0F, 4.0F}));
  EXPECT_TRUE(is(stack({vector_norm(x, 2, -1), vector_norm(x, 300, -1)}) / sizes, "f32[2,3]",
                 {5, 5, 5, 4, 4, 4}, kRounding));
  EXPECT_TRUE(
      is(norm(array({{kInfinity, 1.0}, {kNaN, 1.0}}), {}, -1), "f64[2]", {kInfinity, kNaN}));
  EXPECT_TRUE(is(grad([](const Array& y) { return norm(y); })(array({3e300, 4e300})), "f64[2]",
                 {0.6, 0.8}, 1e-15));
}

TEST(Norm, OfLongVectorsScalesOnlyThoseThatNeedIt) {
  const Array sizes = array({4e37F, 1e-37F, 3e-20F, 1.0F, 0.0F});
  const auto length = [](const Array& x) { return norm(x); };
  const Array x = outer(sizes, ones({16}));
  for (const Array& lengths : {norm(x, {}, -1), jit(vmap(length))(x)})
    EXPECT_TRUE(is(lengths / sizes, "f32[5]", {4, 4, 4, 4, kNaN}, kRounding));
  EXPECT_TRUE(
      is(vmap(grad(length))(x)[{slice(), 0}], "f32[5]", {0.25, 0.25, 0.25, 0.25, 0}, kRounding));
  EXPECT_TRUE(is(norm(x[3].at(2).set(kInfinity)), "f32[]", {kInfinity}));
}

TEST(Norm, HasNoSlopeAtZero) {
  const auto squared = [](const Array& x) { return square(norm(x)); };
  EXPECT_TRUE(is(grad(squared)(zeros({2})), "f32[2]", {0, 0}));
  EXPECT_TRUE(is(jvp(squared, zeros({2}), ones({2})).second, "f32[]", {0}));
  const auto long_rows = [](const Array& x) {
    const Array r = norm(x, {}, 1);
    return sum(where(r > 0.5, r, 1));
  };
  EXPECT_TRUE(is(grad(long_rows)(array({{1.0, 2.0}, {3.0, 4.0}, {0.0, 0.0}})), "f64[3,2]",
                 {std::sqrt(0.2), std::sqrt(0.8), 0.6, 0.8, 0, 0}, 1e-15));
}

TEST(Norm, SaysWhatIsWrong) {
  EXPECT_ERROR(
      R"(matrix_norm: the order of a matrix norm must be "fro", "nuc", 1, 2, infinity or the negative of one of those numbers, got 3)",
      matrix_norm(eye(2), 3));
  EXPECT_ERROR(R"(norm: the order of a vector norm must be a number, got "fro")",
               norm(ones({2}), "fro"));
  EXPECT_ERROR("norm: needs one axis or two, got 3 of f32[1,2,3]", norm(ones({1, 2, 3}), 2));
  EXPECT_ERROR("vector_norm: the order must be a number or infinite, got NaN",
               vector_norm(eye(2), kNaN));
}

}  // namespace
}  // namespace systole::testing
