#include "lift/corpus/integers.hpp"

#include <gtest/gtest.h>

#include "lift/compare.hpp"

namespace systole::testing {

template <class T>
LIFTED_MEMBERS(corpus::Arithmetic<T>, sum, product, quotient, remainder, left, right, less);
LIFTED_STRUCT(corpus::Converted, truncated, large, widened, narrowed, from_signed, from_unsigned,
              single, nonzero);

namespace {

template <class T>
std::tuple<T, T> any_two(Random& r) {
  return {r.bits<T>(), r.bits<T>()};
}

corpus::Words any_words(Random& r) { return {r.bits<std::uint64_t>(), r.bits<std::uint64_t>()}; }

}  // namespace

TEST(LiftedIntegers, Signed8) { compare(corpus::arithmetic_i8, any_two<std::int8_t>); }
TEST(LiftedIntegers, Unsigned8) { compare(corpus::arithmetic_u8, any_two<std::uint8_t>); }
TEST(LiftedIntegers, Signed16) { compare(corpus::arithmetic_i16, any_two<std::int16_t>); }
TEST(LiftedIntegers, Unsigned16) { compare(corpus::arithmetic_u16, any_two<std::uint16_t>); }
TEST(LiftedIntegers, Signed32) { compare(corpus::arithmetic_i32, any_two<std::int32_t>); }
TEST(LiftedIntegers, Unsigned32) { compare(corpus::arithmetic_u32, any_two<std::uint32_t>); }
TEST(LiftedIntegers, Signed64) { compare(corpus::arithmetic_i64, any_two<std::int64_t>); }
TEST(LiftedIntegers, Unsigned64) { compare(corpus::arithmetic_u64, any_two<std::uint64_t>); }

TEST(LiftedIntegers, Hash) {
  compare(corpus::mix_hash,
          [](Random& r) { return std::tuple{r.bits<std::uint64_t>(), r.bits<std::uint32_t>()}; });
}

TEST(LiftedIntegers, ChecksumFromAConstantTable) {
  compare(corpus::crc32, [](Random& r) {
    return std::tuple{r.several<12>([&] { return r.bits<std::uint8_t>(); }), r.integer(0, 12)};
  });
}

TEST(LiftedIntegers, ExtendedEuclid) { compare(corpus::modular_inverse, any_two<std::int32_t>); }

TEST(LiftedIntegers, ModularPower) {
  compare(corpus::modular_power, [](Random& r) {
    return std::tuple{r.bits<std::uint32_t>(), r.bits<std::uint32_t>(), r.bits<std::uint32_t>()};
  });
}

TEST(LiftedIntegers, CountsOfBits) {
  compare(corpus::bit_statistics, [](Random& r) { return std::tuple{r.bits<std::uint64_t>()}; });
}

TEST(LiftedIntegers, OverflowCheck) { compare(corpus::saturating_product, any_two<std::int32_t>); }

TEST(LiftedIntegers, BitFields) {
  compare(corpus::forward_packet,
          [](Random& r) { return std::tuple{r.bits<std::uint32_t>(), r.integer(-20, 20)}; });
}

TEST(LiftedIntegers, Conversions) {
  compare(corpus::convert,
          [](Random& r) {
            return std::tuple{r.or_edge(r.real(-2e9, 2e9), {0, -0.0, 0.99, -0.99, -1}),
                              r.bits<std::int64_t>()};
          },
          {.ulps = 0, .gradients = false});
}

TEST(LiftedIntegers, BitsOfAFloat) {
  compare(corpus::to_half, [](Random& r) {
    const double size = r.or_edge(r.magnitude(1e-9, 1e6), {0, INFINITY, NAN});
    return std::tuple{r.one_in(2) ? size : -size};
  });
}

TEST(LiftedIntegers, TailRecursion) { compare(corpus::recursive_gcd, any_two<std::uint32_t>); }

TEST(LiftedIntegers, TailRecursionThroughTwoFunctions) {
  compare(corpus::alternating_digit_sum,
          [](Random& r) { return std::tuple{r.bits<std::uint32_t>()}; });
}

TEST(LiftedIntegers, ArithmeticOf128Bits) {
  compare(corpus::arithmetic_128, [](Random& r) {
    const corpus::Words a = any_words(r);
    corpus::Words b = any_words(r);
    for (const int i : {0, 1}) b[i] = r.one_in(4) ? a[i] : b[i];
    return std::tuple{a, b, r.integer(0, 255)};
  });
}

TEST(LiftedIntegers, DivisionOf128Bits) {
  compare(
      corpus::division_128,
      [](Random& r) {
        const corpus::Words short_divisor{r.bits<std::uint64_t>(), 0};
        return std::tuple{any_words(r), r.one_in(2) ? short_divisor : any_words(r)};
      },
      {}, [](corpus::Words /*a*/, corpus::Words b) { return b == corpus::Words{}; });
}

TEST(LiftedIntegers, LoopThatCarries128Bits) {
  compare(corpus::permuted_congruential,
          [](Random& r) { return std::tuple{r.bits<std::uint64_t>(), r.integer(0, 9)}; });
}

TEST(LiftedIntegers, MersenneTwisterWithAUniformDistribution) {
  compare(corpus::uniform_draw,
          [](Random& r) { return std::tuple{r.bits<std::uint64_t>(), r.bits<std::int32_t>()}; });
}

}  // namespace systole::testing
