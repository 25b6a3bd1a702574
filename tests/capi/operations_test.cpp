#include <numbers>

#include "capi/support.hpp"

namespace systole::testing::c {
namespace {

using COperations = Scoped;

/// Expectations whose arrays are all computed by one program.
class Batch {
 public:
  void add(std::string name, systole_array* x, std::string type, std::vector<double> expected) {
    arrays_.push_back(x);
    rows_.push_back({std::move(name), std::move(type), std::move(expected)});
  }

  void verify() const {
    check(systole_wait(arrays_.data(), arrays_.size()));
    for (size_t i = 0; i < rows_.size(); ++i)
      EXPECT_TRUE(is(arrays_[i], rows_[i].type, rows_[i].expected)) << rows_[i].name;
  }

 private:
  struct Row {
    std::string name, type;
    std::vector<double> expected;
  };
  std::vector<systole_array*> arrays_;
  std::vector<Row> rows_;
};

#define ROW(name, arguments, ...) batch.add(#name, apply(systole_##name) arguments, __VA_ARGS__)
constexpr auto apply = [](auto f) { return [f](auto... args) { return call(f, args...); }; };

TEST_F(COperations, OfOneArrayAgreeWithTheStandardLibrary) {
  Batch batch;
  const double x = 0.625;
  systole_array* const operand = scalar(x);
#define LIKE_STD(name) ROW(name, (operand), "f32[]", {std::name(x)});
  // clang-format off
  LIKE_STD(sqrt) LIKE_STD(cbrt) LIKE_STD(exp) LIKE_STD(exp2) LIKE_STD(expm1) LIKE_STD(log)
  LIKE_STD(log2) LIKE_STD(log10) LIKE_STD(log1p) LIKE_STD(sin) LIKE_STD(cos) LIKE_STD(tan)
  LIKE_STD(asin) LIKE_STD(acos) LIKE_STD(atan) LIKE_STD(sinh) LIKE_STD(cosh) LIKE_STD(tanh)
  LIKE_STD(asinh) LIKE_STD(atanh) LIKE_STD(erf) LIKE_STD(erfc) LIKE_STD(lgamma)
  ROW(acosh, (scalar(2)), "f32[]", {std::acosh(2.0)});
  // clang-format on
  ROW(rsqrt, (operand), "f32[]", {1 / std::sqrt(x)});
  ROW(reciprocal, (operand), "f32[]", {1.6});
  ROW(nn_sigmoid, (operand), "f32[]", {1 / (1 + std::exp(-x))});
  ROW(nn_silu, (operand), "f32[]", {x / (1 + std::exp(-x))});
  ROW(nn_softplus, (operand), "f32[]", {std::log1p(std::exp(x))});
  ROW(nn_gelu, (operand), "f32[]", {x * (1 + std::erf(x / std::numbers::sqrt2)) / 2});

  systole_array* const mixed = vector({-1.75, 2.5});
  ROW(negative, (mixed), "f32[2]", {1.75, -2.5});
  ROW(abs, (mixed), "f32[2]", {1.75, 2.5});
  ROW(sign, (mixed), "f32[2]", {-1, 1});
  ROW(floor, (mixed), "f32[2]", {-2, 2});
  ROW(ceil, (mixed), "f32[2]", {-1, 3});
  ROW(trunc, (mixed), "f32[2]", {-1, 2});
  ROW(round, (mixed), "f32[2]", {-2, 2});
  ROW(square, (mixed), "f32[2]", {3.0625, 6.25});
  ROW(nn_relu, (mixed), "f32[2]", {0, 2.5});
  ROW(astype, (mixed, SYSTOLE_I32), "i32[2]", {-1, 2});

  systole_array* const special = vector({0, NAN, INFINITY});
  ROW(isnan, (special), "bool[3]", {0, 1, 0});
  ROW(isinf, (special), "bool[3]", {0, 0, 1});
  ROW(isfinite, (special), "bool[3]", {1, 0, 0});
  ROW(logical_not, (integers({0, 5})), "bool[2]", {1, 0});
  ROW(bitwise_invert, (integers({0, 5})), "i32[2]", {-1, -6});
  systole_array* const z = array({3, 4}, {}, SYSTOLE_C64);
  ROW(real, (z), "f32[]", {3});
  ROW(imag, (call(systole_conj, z)), "f32[]", {-4});
  batch.verify();
}

TEST_F(COperations, OfSeveralArraysKeepTheirOrder) {
  Batch batch;
  systole_array* const x = integers({7, 2, 0});
  systole_array* const y = integers({2, 2, 1});
  ROW(add, (x, y), "i32[3]", {9, 4, 1});
  ROW(subtract, (x, y), "i32[3]", {5, 0, -1});
  ROW(multiply, (x, scalar(0.5)), "f32[3]", {3.5, 1, 0});
  ROW(divide, (x, y), "f32[3]", {3.5, 1, 0});
  ROW(floor_divide, (x, y), "i32[3]", {3, 1, 0});
  ROW(remainder, (x, y), "i32[3]", {1, 0, 0});
  ROW(pow, (x, y), "i32[3]", {49, 4, 0});
  ROW(maximum, (x, y), "i32[3]", {7, 2, 1});
  ROW(minimum, (x, y), "i32[3]", {2, 2, 0});
  ROW(atan2, (scalar(3), scalar(4)), "f32[]", {std::atan2(3.0, 4.0)});
  ROW(hypot, (scalar(3), scalar(4)), "f32[]", {5});
  ROW(logaddexp, (scalar(3), scalar(4)), "f32[]", {std::log(std::exp(3.0) + std::exp(4.0))});
  ROW(equal, (x, y), "bool[3]", {0, 1, 0});
  ROW(not_equal, (x, y), "bool[3]", {1, 0, 1});
  ROW(less, (x, y), "bool[3]", {0, 0, 1});
  ROW(less_equal, (x, y), "bool[3]", {0, 1, 1});
  ROW(greater, (x, y), "bool[3]", {1, 0, 0});
  ROW(greater_equal, (x, y), "bool[3]", {1, 1, 0});
  ROW(logical_and, (x, y), "bool[3]", {1, 1, 0});
  ROW(logical_or, (x, y), "bool[3]", {1, 1, 1});
  ROW(logical_xor, (x, y), "bool[3]", {0, 0, 1});
  ROW(bitwise_and, (x, y), "i32[3]", {2, 2, 0});
  ROW(bitwise_or, (x, y), "i32[3]", {7, 2, 1});
  ROW(bitwise_xor, (x, y), "i32[3]", {5, 0, 1});
  ROW(bitwise_left_shift, (x, y), "i32[3]", {28, 8, 0});
  ROW(bitwise_right_shift, (x, y), "i32[3]", {1, 0, 0});
  ROW(where, (call(systole_greater, x, y), x, scalar(-1)), "f32[3]", {7, -1, -1});
  ROW(clip, (x, scalar(1), scalar(5)), "f32[3]", {5, 2, 1});
  batch.verify();
}

TEST_F(COperations, ReduceAndMultiplyAlongTheirAxes) {
  Batch batch;
  systole_array* const m = array({3, 1, 2, 0, 4, 8}, {2, 3});
  const int32_t last = -1;
  ROW(sum, (m, nullptr, 0, false), "f32[]", {18});
  ROW(prod, (m, &last, 1, true), "f32[2,1]", {6, 0});
  ROW(max, (m, &last, 1, false), "f32[2]", {3, 8});
  ROW(min, (m, &last, 1, false), "f32[2]", {1, 0});
  ROW(mean, (m, &last, 1, false), "f32[2]", {2, 4});
  ROW(var, (m, &last, 1, false), "f32[2]", {2.0 / 3, 32.0 / 3});
  ROW(all, (m, &last, 1, false), "bool[2]", {1, 0});
  ROW(any, (m, &last, 1, false), "bool[2]", {1, 1});
  ROW(logsumexp, (vector({0, 0}), nullptr, 0, false), "f32[]", {std::numbers::ln2});
  ROW(argmax, (m, 1), "i32[2]", {0, 2});
  ROW(argmin, (m, 0), "i32[3]", {1, 0, 0});
  ROW(cumulative_sum, (m, 1), "f32[2,3]", {3, 4, 6, 0, 4, 12});
  ROW(sort, (m, 1), "f32[2,3]", {1, 2, 3, 0, 4, 8});
  ROW(argsort, (m, 1), "i32[2,3]", {1, 2, 0, 0, 1, 2});
  ROW(matmul, (m, vector({1, 10, 100})), "f32[2]", {213, 840});
  const std::array twice{m, m};
  ROW(einsum, ("ij,kj->ik", twice.data(), 2), "f32[2,2]", {14, 20, 20, 80});
  systole_array* const square = array({4, 2, 2, 10}, {2, 2});
  ROW(linalg_solve, (square, vector({8, 22})), "f32[2]", {1, 2});
  ROW(linalg_cholesky, (square), "f32[2,2]", {2, 0, 1, 3});
  systole_array* const logits = array({0, std::log(3.0F)}, {1, 2});
  ROW(nn_softmax, (logits, -1), "f32[1,2]", {0.25, 0.75});
  ROW(nn_log_softmax, (logits, -1), "f32[1,2]", {std::log(0.25), std::log(0.75)});
  ROW(nn_cross_entropy, (logits, integers({0})), "f32[1]", {std::log(4.0)});
  batch.verify();
}

TEST_F(COperations, CreateAndRearrange) {
  Batch batch;
  const Extents pair{2, 1};
  ROW(scalar, (SYSTOLE_I32, 7), "i32[]", {7});
  ROW(full, (SYSTOLE_F32, pair.data(), 2, 1.5), "f32[2,1]", {1.5, 1.5});
  ROW(arange, (SYSTOLE_I32, 5, 0, -2), "i32[3]", {5, 3, 1});
  ROW(arange, (SYSTOLE_F32, 0, 1, 0.25), "f32[4]", {0, 0.25, 0.5, 0.75});
  ROW(linspace, (SYSTOLE_F32, -1, 1, 3), "f32[3]", {-1, 0, 1});
  ROW(eye, (SYSTOLE_I32, 2), "i32[2,2]", {1, 0, 0, 1});
  ROW(nn_one_hot, (integers({2}), 3, SYSTOLE_F32), "f32[1,3]", {0, 0, 1});

  systole_array* const m = array({1, 2, 3, 4, 5, 6}, {2, 3});
  const Extents unknown{-1, 2};
  const std::array<int32_t, 2> swapped{1, 0};
  const std::array vectors{vector({1, 2}), vector({3, 4})};
  ROW(reshape, (m, unknown.data(), 2), "f32[3,2]", {1, 2, 3, 4, 5, 6});
  ROW(broadcast_to, (scalar(3), pair.data(), 2), "f32[2,1]", {3, 3});
  ROW(transpose, (m), "f32[3,2]", {1, 4, 2, 5, 3, 6});
  ROW(permute_dims, (m, swapped.data(), 2), "f32[3,2]", {1, 4, 2, 5, 3, 6});
  ROW(expand_dims, (vectors[0], -1), "f32[2,1]", {1, 2});
  ROW(squeeze, (array({1}, {1, 1}), 0), "f32[1]", {1});
  ROW(concat, (vectors.data(), 2, 0), "f32[4]", {1, 2, 3, 4});
  ROW(stack, (vectors.data(), 2, 1), "f32[2,2]", {1, 3, 2, 4});
  std::array<systole_array*, 3> columns{};
  check(systole_split(columns.data(), 3, m, 1));
  batch.add("split", columns[2], "f32[2,1]", {3, 6});

  const std::array starts{scalar(0, SYSTOLE_I32), scalar(1, SYSTOLE_I32)};
  ROW(slice, (m, -1, 1, INT64_MAX, 1), "f32[2,2]", {2, 3, 5, 6});
  ROW(slice, (m, 0, INT64_MAX, INT64_MIN, -1), "f32[2,3]", {4, 5, 6, 1, 2, 3});
  ROW(take, (m, integers({2, 99}), 1), "f32[2,2]", {3, kNaN, 6, kNaN});
  ROW(take_along_axis, (m, array<int32_t>({2, 0}, pair, SYSTOLE_I32), 1), "f32[2,1]", {3, 4});
  ROW(dynamic_slice, (m, starts.data(), pair.data(), 2), "f32[2,1]", {2, 5});
  ROW(dynamic_update_slice, (m, array({8, 9}, pair), starts.data(), 2), "f32[2,3]",
      {1, 8, 3, 4, 9, 6});
  batch.verify();
  EXPECT_TRUE(fails(SYSTOLE_FAILED, "slice", systole_slice, m, 2, 0, 1, 1));
}

TEST_F(COperations, DrawJaxsRandomNumbers) {
  Batch batch;
  systole_array* const key = call(systole_random_key, 42);
  const int64_t three = 3;
  std::array<systole_array*, 2> keys{};
  check(systole_random_split(keys.data(), 2, key));
  // From the same calls of jax.random, with key(42).
  batch.add("random_split", keys[1], "u32[2]", {64467757, 2916123636});
  ROW(random_fold_in, (key, scalar(7, SYSTOLE_I32)), "u32[2]", {2547012911, 1371500959});
  ROW(random_normal, (key, SYSTOLE_F32, &three, 1), "f32[3]",
      {-0.028304616, 0.46713176, 0.29570293});
  ROW(random_uniform, (key, SYSTOLE_F32, &three, 1, -1, 3), "f32[3]",
      {0.95483828, 1.7191887, 1.465086});
  ROW(random_randint, (key, SYSTOLE_I32, &three, 1, 5, 100), "i32[3]", {74, 14, 11});
  ROW(random_bernoulli, (key, &three, 1, 0.65), "bool[3]", {1, 0, 1});
  ROW(random_categorical, (key, array({0, 1, 2, 2, 1, 0}, {2, 3}), -1), "i32[2]", {2, 0});
  ROW(random_permutation, (key, 5), "i32[5]", {4, 2, 3, 0, 1});
  batch.verify();
}

}  // namespace
}  // namespace systole::testing::c
