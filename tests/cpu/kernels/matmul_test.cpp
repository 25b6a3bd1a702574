#include "cpu/kernels/matmul.hpp"

#include <cmath>

#include "harness.hpp"

namespace systole::detail::kernels {
namespace {

class MatmulKernel : public EveryTarget {};

/// Small integers, whose sums are exact in any order.
Floats whole_numbers(std::mt19937& random, Index size) {
  Floats values = uniform(random, size, 8);
  for (float& value : values) value = std::round(value);
  return values;
}

Floats product_on(const Matmul& call, Index threads) {
  SpawnedThreads helpers(threads);
  Floats result = poisoned(call.batch * call.rows * call.columns);
  matmul(call, result.data(), helpers);
  return result;
}

template <typename Float>
Float element_by_definition(const MatmulOf<Float>& call, Index index) {
  const Index column = index % call.columns, row = index / call.columns % call.rows;
  const Index member = index / call.columns / call.rows;
  const Float* left = call.left + member * call.rows * call.depth;
  const Float* right = call.right + member * call.depth * call.columns;
  Float sum = 0;
  for (Index k = 0; k < call.depth; ++k) {
    sum += left[call.left_is_transposed ? k * call.rows + row : row * call.depth + k] *
           right[call.form == Form::plain ? k * call.columns + column : column * call.depth + k];
  }
  return sum;
}

TEST_P(MatmulKernel, MatchesTheDefinitionInEveryFormAndSize) {
  std::mt19937 random(1);
  const auto one_of = [&](const std::vector<Index>& sizes) {
    return sizes[random() % sizes.size()];
  };
  for (int trial = 0; trial < 60; ++trial) {
    Matmul call{one_of({1, 1, 3}),
                one_of({1, 5, 8, 9, 50, 401}),
                one_of({1, 7, 33, 257, 512, 530}),
                one_of({1, 15, 64, 65, 300}),
                nullptr,
                random() % 2 == 0};
    const Floats left = whole_numbers(random, call.batch * call.rows * call.depth);
    const Floats right = whole_numbers(random, call.batch * call.depth * call.columns);
    call.left = left.data();
    call.right = right.data();
    call.form = random() % 2 == 0 ? Form::plain : Form::transposed;
    const Floats result = product_on(call, one_of({1, 2, 7}));
    ASSERT_TRUE(std::ranges::none_of(result, [](float x) { return std::isnan(x); })) << trial;
    for (Index i = std::ssize(result) - 1; i >= 0; i -= 1 + std::ssize(result) / 300)
      ASSERT_EQ(result[i], element_by_definition(call, i)) << trial;
    if (call.batch > 1) continue;

    Floats room = poisoned(kLine + Packed::size(call.depth, call.columns));
    const Packed packed = {align_to_line(room.data()), call.depth, call.columns};
    const bool is_transposed = call.form == Form::transposed;
    SpawnedThreads helpers(3);
    pack_whole({call.right, is_transposed ? call.depth : call.columns}, is_transposed, packed,
               helpers);
    call.right = packed.data;
    call.form = Form::packed;
    ASSERT_EQ(product_on(call, 2), result) << trial;
  }
}

// The sums are exact in f64, and far from it in f32.
TEST_P(MatmulKernel, MatchesTheDefinitionInDoubles) {
  std::mt19937 random(4);
  const auto one_of = [&](const std::vector<Index>& sizes) {
    return sizes[random() % sizes.size()];
  };
  const auto numbers = [&](Index size) {
    std::vector<double> values(size);
    for (double& value : values) value = static_cast<double>(random() % 1'000'000);
    return values;
  };
  for (int trial = 0; trial < 40; ++trial) {
    MatmulOf<double> call{one_of({1, 1, 3}),
                          one_of({1, 5, 9, 50, 201}),
                          one_of({1, 7, 257, 512, 530}),
                          one_of({1, 7, 32, 33, 300}),
                          nullptr,
                          random() % 2 == 0};
    const auto left = numbers(call.batch * call.rows * call.depth);
    const auto right = numbers(call.batch * call.depth * call.columns);
    call.left = left.data();
    call.right = right.data();
    call.form = random() % 2 == 0 ? Form::plain : Form::transposed;
    SpawnedThreads helpers(one_of({1, 2, 7}));
    std::vector<double> result(call.batch * call.rows * call.columns, -1), again = result;
    matmul(call, result.data(), helpers);
    for (Index i = std::ssize(result) - 1; i >= 0; i -= 1 + std::ssize(result) / 300)
      ASSERT_EQ(result[i], element_by_definition(call, i)) << trial;
    if (call.batch > 1) continue;

    std::vector<double> room(kLine + PackedOf<double>::size(call.depth, call.columns));
    const PackedOf<double> packed = {align_to_line(room.data()), call.depth, call.columns};
    const bool is_transposed = call.form == Form::transposed;
    pack_whole({call.right, is_transposed ? call.depth : call.columns}, is_transposed, packed,
               helpers);
    call.right = packed.data;
    call.form = Form::packed;
    matmul(call, again.data(), helpers);
    ASSERT_EQ(again, result) << trial;
  }
}

TEST_P(MatmulKernel, GivesTheSameBitsOnAnyNumberOfThreads) {
  std::mt19937 random(2);
  const Floats left = uniform(random, Index{100} * 600), right = uniform(random, Index{600} * 700);
  for (const Index rows : {1, 100}) {
    for (const Form form : {Form::plain, Form::transposed}) {
      const Matmul call{1, rows, 600, 700, left.data(), false, right.data(), form};
      EXPECT_EQ(product_on(call, 1), product_on(call, 5));
    }
  }
}

// One running f32 sum of these terms is off by 1.6e-3.
TEST_P(MatmulKernel, KeepsItsDigitsOverALongSum) {
  constexpr Index kTerms = 200'000;
  const Floats ones(9 * kTerms, 1), tenths(16 * kTerms, 0.1F);
  for (const Index rows : {1, 9})
    EXPECT_NEAR(product_on({1, rows, kTerms, 16, ones.data(), false, tenths.data()}, 1)[0], 2e4,
                0.4);
}

SYSTOLE_ON_EVERY_TARGET(MatmulKernel);

}  // namespace
}  // namespace systole::detail::kernels
