// A range that leaves out a value would be a miscompilation, so each rule is tried on random
// ranges.
#include "lift/execute/range.hpp"

#include <gtest/gtest.h>

#include <random>

namespace systole::detail::lift {
namespace {

class Ranges : public ::testing::TestWithParam<int> {
 protected:
  std::int64_t number() {
    const std::uint64_t near_zero = random_() >> (random_() % 64);
    const std::uint64_t edge = random_() % 4 == 0 ? 1ULL << (kind_.bits - 1) : 0;
    return signed_value(edge + (random_() % 2 == 0 ? near_zero : -near_zero), kind_);
  }

  ValueRange range() {
    const std::int64_t a = number();
    const std::int64_t b = number();
    if (random_() % 3 == 0) return ValueRange::only(a);
    if (random_() % 4 == 0) return ValueRange(ir::Dims{a, b, number()});
    return {std::min(a, b), std::max(a, b), random_() % 2 == 0 ? 1 : 1 + random_() % 12};
  }

  /// Both ends, and others.
  std::vector<std::int64_t> samples(const ValueRange& of) {
    std::vector<std::int64_t> values = ir::join(of.first(3), ir::Dims{of.high()});
    for (int i = 0; i < 4; ++i) {
      const std::uint64_t place = random_() % of.count();
      values.push_back(of.listed().empty() ? static_cast<std::int64_t>(of.low() + place * of.step())
                                           : of.listed()[place]);
    }
    return values;
  }

  std::int64_t result(Opcode code, ScalarKind to, std::int64_t x, std::int64_t y) const {
    return signed_value(fold(code, kind_, to, wrapped(x, kind_), wrapped(y, kind_)), to);
  }

  static constexpr int kTrials = 1500;
  ScalarKind kind_ = integer_kind(GetParam());
  std::mt19937_64 random_{1};
};
INSTANTIATE_TEST_SUITE_P(Bits, Ranges, ::testing::Values(8, 24, 32, 64));

TEST_P(Ranges, HoldEveryResult) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const ValueRange x = range();
    const ValueRange y = range();
    for (auto code = Opcode::add; code <= Opcode::unsigned_convert;
         code = static_cast<Opcode>(static_cast<int>(code) + 1)) {
      if (is_comparison(code)) continue;
      const ScalarKind to =
          is_conversion(code) ? integer_kind(1 + static_cast<int>(random_() % 64)) : kind_;
      const ValueRange results = results_of(code, kind_, to, x, y);
      for (const std::int64_t a : samples(x)) {
        for (const std::int64_t b : samples(y)) {
          const bool divides = code == Opcode::divide || code == Opcode::remainder ||
                               code == Opcode::unsigned_divide ||
                               code == Opcode::unsigned_remainder;
          if (divides && b == 0) continue;
          ASSERT_TRUE(results.contains(result(code, to, a, b)))
              << "code " << static_cast<int>(code) << " of " << a << " and " << b;
        }
      }
    }
  }
}

TEST_P(Ranges, HoldEveryOperandOfAComparison) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const ValueRange x = range();
    const ValueRange y = range();
    for (const Opcode code : {Opcode::equal, Opcode::less, Opcode::less_equal,
                              Opcode::unsigned_less, Opcode::unsigned_less_equal}) {
      const std::array outcomes{operands_for(code, false, kind_, x, y),
                                operands_for(code, true, kind_, x, y)};
      for (const std::int64_t a : samples(x)) {
        for (const std::int64_t b : samples(y)) {
          const auto& [left, right] = outcomes[-result(code, kBool, a, b)];
          ASSERT_TRUE(left.contains(a) && right.contains(b))
              << "code " << static_cast<int>(code) << " of " << a << " and " << b;
        }
      }
    }
  }
}

TEST_P(Ranges, HoldTheirUnionAndIntersection) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const ValueRange x = range();
    const ValueRange y = range();
    const ValueRange both = join(x, y);
    ASSERT_TRUE(both.contains(x) && both.contains(y) && widen(x, both, kind_).contains(both));
    ASSERT_TRUE(x.contains(meet(x, y)));
    for (const std::int64_t a : samples(x)) {
      ASSERT_TRUE(both.contains(a));
      ASSERT_TRUE(!y.contains(a) || meet(x, y).contains(a)) << a;
    }
  }
}

}  // namespace
}  // namespace systole::detail::lift
