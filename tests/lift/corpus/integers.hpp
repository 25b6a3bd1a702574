// Division, shifts, wrap-around and conversions, at every width.
#pragma once

#include <array>
#include <cstdint>

namespace corpus {

template <class T>
struct Arithmetic {
  T sum, product, quotient, remainder, left, right;
  bool less;
};

Arithmetic<std::int8_t> arithmetic_i8(std::int8_t a, std::int8_t b);
Arithmetic<std::uint8_t> arithmetic_u8(std::uint8_t a, std::uint8_t b);
Arithmetic<std::int16_t> arithmetic_i16(std::int16_t a, std::int16_t b);
Arithmetic<std::uint16_t> arithmetic_u16(std::uint16_t a, std::uint16_t b);
Arithmetic<std::int32_t> arithmetic_i32(std::int32_t a, std::int32_t b);
Arithmetic<std::uint32_t> arithmetic_u32(std::uint32_t a, std::uint32_t b);
Arithmetic<std::int64_t> arithmetic_i64(std::int64_t a, std::int64_t b);
Arithmetic<std::uint64_t> arithmetic_u64(std::uint64_t a, std::uint64_t b);

struct Converted {
  std::int32_t truncated;
  std::uint64_t large;
  std::int64_t widened;
  std::uint8_t narrowed;
  double from_signed, from_unsigned;
  float single;
  bool nonzero;
};

std::uint64_t mix_hash(std::uint64_t key, std::uint32_t seed);
std::uint32_t crc32(const std::array<std::uint8_t, 12>& bytes, int count);
std::int64_t modular_inverse(std::int32_t value, std::int32_t modulus);
std::uint32_t modular_power(std::uint32_t base, std::uint32_t exponent, std::uint32_t modulus);
std::array<int, 5> bit_statistics(std::uint64_t word);
std::int32_t saturating_product(std::int32_t a, std::int32_t b);
std::uint32_t forward_packet(std::uint32_t word, int adjustment);
Converted convert(double x, std::int64_t word);
std::uint16_t to_half(float x);
std::uint32_t recursive_gcd(std::uint32_t a, std::uint32_t b);
int alternating_digit_sum(std::uint32_t number);

/// Each number of 128 bits is its low word and then its high one.
using Words = std::array<std::uint64_t, 2>;

std::array<Words, 10> arithmetic_128(Words a, Words b, std::uint8_t count);
std::array<Words, 2> division_128(Words a, Words b);
std::uint64_t permuted_congruential(std::uint64_t seed, std::uint8_t skipped);
std::int64_t uniform_draw(std::uint64_t seed, std::int32_t most);

}  // namespace corpus
