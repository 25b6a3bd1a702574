#include "cpu/kernels/coded_matmul.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "cpu/kernels/small_matmul.hpp"
#include "harness.hpp"

namespace systole::detail::kernels {
namespace {

class CodedKernel : public EveryTarget {
 protected:
  Index one_of(const std::vector<Index>& choices) { return choices[random_() % choices.size()]; }

  std::mt19937 random_{1};
};

/// For zero, or a number with few digits that is normal in f16.
std::uint16_t f16_bits(float x) {
  const auto bits = std::bit_cast<std::uint32_t>(x);
  if (x == 0) return 0;
  return static_cast<std::uint16_t>((bits >> 16U & 0x8000U) |
                                    (((bits & 0x7fffffffU) >> 13U) - (112U << 10U)));
}

/// Numbers in a coding, and what they stand for.
struct CodedNumbers {
  CodedNumbers(Floats numbers, Coding coding)
      : values(std::move(numbers)), bytes(values.size() * bytes_of(coding)) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto write = [&](auto x) { std::memcpy(&bytes[i * sizeof x], &x, sizeof x); };
      const float x = values[i];
      if (coding == Coding::f32) write(x);
      if (coding == Coding::rounded) write(x * (i % 2 == 0 ? 1.001F : 0.999F));
      if (coding == Coding::bf16)
        write(static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(x) >> 16U));
      if (coding == Coding::f16) write(f16_bits(x));
      if (coding == Coding::i8) write(static_cast<std::int8_t>(x));
    }
  }

  Floats values;
  std::vector<char> bytes;
};

/// Small integers, whose sums are exact in any order.
Floats small_integers(std::mt19937& random, Index size) {
  Floats values = poisoned(size);
  for (float& value : values) value = static_cast<float>(random() % 15) - 7;
  return values;
}

struct RandomCoded {
  RandomCoded(std::mt19937& random, Index rows, Index columns)
      : kind(random() % 7),
        coding(static_cast<Coding>(std::min<std::size_t>(kind, 4))),
        scale_coding(std::array{Coding::f32, Coding::bf16, Coding::f16}[random() % 3]),
        numbers(small_integers(random, rows * columns), coding),
        scales(small_integers(random, rows * columns), scale_coding),
        matrix{numbers.bytes.data(), coding, columns} {
    if (kind < 5) return;
    const Index group = std::array<Index, 6>{1, 7, 16, 64, 1000, columns}[random() % 6];
    matrix.scales = {scales.bytes.data(), scale_coding, group, kind == 5};
    for (Index i = 0; i < rows * columns; ++i) {
      numbers.values[i] *=
          scales.values[kind == 5 ? i / columns / group * columns + i % columns : i / group];
    }
  }

  std::size_t kind;
  Coding coding, scale_coding;
  CodedNumbers numbers, scales;
  Coded matrix;
};

Floats coded_product(const CodedMatmul& call, Index threads) {
  SpawnedThreads helpers(threads);
  Floats result = poisoned(call.batch * call.rows * call.columns);
  coded_matmul(call, result.data(), helpers);
  return result;
}

/// Of a `CodedMatmul` or a `SmallMatmul` whose operands stand for these numbers.
template <typename T>
T plain_element(const auto& call, const std::vector<T>& left, const std::vector<T>& right,
                Index index) {
  const Index rows = call.rows, depth = call.depth, columns = call.columns;
  const Index column = index % columns, row = index / columns % rows;
  const T* x = &left[index / columns / rows * rows * depth];
  const T* y = &right[index / columns / rows * depth * columns];
  T sum = 0;
  for (Index k = 0; k < depth; ++k) {
    sum += x[call.left_is_transposed ? k * rows + row : row * depth + k] *
           y[call.right_is_transposed ? column * depth + k : k * columns + column];
  }
  return sum;
}

TEST_P(CodedKernel, ScalesRunsOfCodesForEachCountOfRows) {
  constexpr Index kDepth = 200, kColumns = 157;
  for (const Index group : {8, 12, 64}) {
    for (Index rows = 1; rows <= 16; ++rows) {
      const CodedNumbers left(small_integers(random_, rows * kDepth), Coding::f32);
      CodedNumbers right(small_integers(random_, kDepth * kColumns), Coding::i8);
      const CodedNumbers scales(small_integers(random_, divide_up(kDepth, group) * kColumns),
                                Coding::bf16);
      for (Index i = 0; i < kDepth * kColumns; ++i)
        right.values[i] *= scales.values[i / kColumns / group * kColumns + i % kColumns];
      const Coded codes{
          right.bytes.data(), Coding::i8, kColumns, {scales.bytes.data(), Coding::bf16, group}};
      const CodedMatmul call{
          1, rows, kDepth, kColumns, {left.bytes.data(), Coding::f32, kDepth}, false, codes, false};
      const Floats result = coded_product(call, 1);
      for (Index i = 0; i < rows * kColumns; ++i)
        ASSERT_EQ(result[i], plain_element(call, left.values, right.values, i))
            << group << ' ' << rows;
    }
  }
}

TEST_P(CodedKernel, MatchesTheDefinitionInEveryCodingFormAndSize) {
  for (int trial = 0; trial < 300; ++trial) {
    const Index batch = one_of({1, 1, 1, 3}), rows = one_of({1, 1, 2, 3, 7, 16, 17, 50, 401});
    const Index depth = one_of({1, 7, 16, 33, 257, rows < 20 ? 2100 : 513});
    const Index columns = one_of({1, 15, 16, 65, 130, depth < 50 && rows < 20 ? 4200 : 64});
    const bool left_turns = random_() % 4 == 0, right_turns = random_() % 2 == 0;
    const RandomCoded left(random_, batch * (left_turns ? depth : rows), left_turns ? rows : depth);
    const RandomCoded right(random_, batch * (right_turns ? columns : depth),
                            right_turns ? depth : columns);
    const CodedMatmul call{batch,       rows,       depth,        columns,
                           left.matrix, left_turns, right.matrix, right_turns};
    const Floats result = coded_product(call, one_of({1, 2, 7}));
    ASSERT_TRUE(std::ranges::none_of(result, [](float x) { return std::isnan(x); })) << trial;
    for (Index i = std::ssize(result) - 1; i >= 0; i -= 1 + std::ssize(result) / 100) {
      ASSERT_EQ(result[i], plain_element(call, left.numbers.values, right.numbers.values, i))
          << trial;
    }
  }
}

TEST_P(CodedKernel, ScalesRunsOfATransposedMatrixForAFewRows) {
  for (const auto [depth, group] : {Range{192, 16}, {192, 64}, {37, 37}, {40'000, 32}}) {
    const CodedNumbers left(small_integers(random_, 5 * depth), Coding::f32);
    const CodedNumbers scales(small_integers(random_, 11 * depth / group), Coding::bf16);
    CodedNumbers right(small_integers(random_, 11 * depth), Coding::i8);
    for (Index i = 0; i < 11 * depth; ++i) right.values[i] *= scales.values[i / group];
    const Coded codes{
        right.bytes.data(), Coding::i8, depth, {scales.bytes.data(), Coding::bf16, group, false}};
    const CodedMatmul call{1,     5,     depth, 11, {left.bytes.data(), Coding::f32, depth},
                           false, codes, true};
    const Floats result = coded_product(call, 2);
    for (Index i = 0; i < std::ssize(result); ++i)
      ASSERT_EQ(result[i], plain_element(call, left.values, right.values, i)) << depth;
  }
}

TEST_P(CodedKernel, GivesTheSameBitsOnAnyNumberOfThreads) {
  const Floats left = uniform(random_, Index{100} * 600),
               right = uniform(random_, Index{600} * 707);
  for (const Index rows : {1, 6, 100}) {
    for (const bool turns : {false, true}) {
      const CodedMatmul call{1,
                             rows,
                             600,
                             707,
                             {left.data(), Coding::rounded, 600},
                             false,
                             {right.data(), Coding::rounded, turns ? 600 : 707},
                             turns};
      EXPECT_EQ(coded_product(call, 1), coded_product(call, 5));
    }
  }
}

TEST_P(CodedKernel, RoundsTiesToEvenAndKeepsWhatIsNotFinite) {
  constexpr float kInf = std::numeric_limits<float>::infinity();
  const Floats cases{257, 259, -257.01F, kInf, 3.4e38F, std::bit_cast<float>(0x7fffffffU)};
  const Floats expected{256, 260, -258, kInf, kInf, kNan};
  for (const Index rows : {1, 20}) {
    for (const bool turns : {false, true}) {
      // The value lies where the last vector of the depth overlaps the one before.
      constexpr Index kSide = 37, kPlace = 30;
      Floats right(kSide * kSide);
      const Floats ones(rows * kSide, 1);
      for (Index i = 0; i < std::ssize(cases); ++i)
        right[turns ? i * kSide + kPlace : kPlace * kSide + i] = cases[i];
      const Floats result = coded_product({1,
                                           rows,
                                           kSide,
                                           kSide,
                                           {ones.data(), Coding::rounded, kSide},
                                           false,
                                           {right.data(), Coding::rounded, kSide},
                                           turns},
                                          1);
      EXPECT_EQ(Floats(result.begin(), result.begin() + 5),
                Floats(expected.begin(), expected.end() - 1));
      EXPECT_TRUE(std::isnan(result[5]));
      EXPECT_EQ(result[6], 0);
    }
  }
}

TEST_P(CodedKernel, ReadsTheExtremesOfF16) {
  const std::vector<std::uint16_t> bits{0x0001, 0x7bff, 0xfc00, 0x7e00};
  Floats wide = poisoned(4);
  read_words({bits.data(), Coding::f16, 4}, {0, 1}, {0, 4}, Words::floats, {wide.data(), 4});
  EXPECT_EQ(wide[0], 0x1p-24F);
  EXPECT_EQ(wide[1], 65504);
  EXPECT_EQ(wide[2], -std::numeric_limits<float>::infinity());
  EXPECT_TRUE(std::isnan(wide[3]));
}

TEST_P(CodedKernel, SmallProductsMatchTheDefinitionAndIntegersWrap) {
  const auto check = [&]<typename T>(DType dtype, T largest) {
    for (int trial = 0; trial < 60; ++trial) {
      const Index rows = one_of({1, 2, 3, 4, 7, 8, 21, 500}), form = one_of({0, 1, 2});
      SmallMatmul call{dtype,
                       one_of({1, 2, rows < 30 ? 150 : 3}),
                       rows,
                       one_of({1, 3, 16, 37}),
                       one_of({1, 3, 8, 31, 40}),
                       nullptr,
                       form == 1,
                       nullptr,
                       form == 2};
      const auto numbers = [&](Index size) {
        std::vector<T> values(call.batch * size);
        for (T& value : values) value = largest - static_cast<T>(random_() % 100);
        return values;
      };
      const auto left = numbers(rows * call.depth), right = numbers(call.depth * call.columns);
      call.left = left.data();
      call.right = right.data();
      std::vector<T> result(call.batch * rows * call.columns, 1);
      SpawnedThreads helpers(one_of({1, 2, 7}));
      small_matmul(call, result.data(), helpers);
      for (Index i = std::ssize(result) - 1; i >= 0; i -= 1 + std::ssize(result) / 500)
        ASSERT_EQ(result[i], plain_element(call, left, right, i)) << trial;
    }
  };
  check(f32, 50.0F);
  check(f64, 1e6);
  check(i32, std::uint32_t{0x7654'3210});
  check(u64, std::uint64_t{0x7654'3210'0123'4567});
}

SYSTOLE_ON_EVERY_TARGET(CodedKernel);

}  // namespace
}  // namespace systole::detail::kernels
