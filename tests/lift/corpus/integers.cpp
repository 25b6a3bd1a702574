#include "integers.hpp"

#include <bit>
#include <cstring>
#include <limits>
#include <random>
#include <type_traits>
#include <utility>

namespace corpus {
namespace {

template <class T>
Arithmetic<T> arithmetic(T a, T b) {
  // Unsigned, and too wide to be promoted to int.
  using Wrapping = std::make_unsigned_t<decltype(+a)>;
  const auto x = static_cast<Wrapping>(+a), y = static_cast<Wrapping>(+b);
  const auto distance = y % (8 * sizeof(T));
  Arithmetic<T> out{static_cast<T>(x + y),         static_cast<T>(x * y),         0,    a,
                    static_cast<T>(a << distance), static_cast<T>(a >> distance), a < b};
  const bool overflows = std::is_signed_v<T> && sizeof(T) >= sizeof(int) &&
                         a == std::numeric_limits<T>::min() && b == static_cast<T>(-1);
  if (b != 0 && !overflows) {
    out.quotient = static_cast<T>(a / b);
    out.remainder = static_cast<T>(a % b);
  }
  return out;
}

constexpr std::array<std::uint32_t, 256> kCrcTable = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t rest = byte;
    for (int bit = 0; bit < 8; ++bit) rest = (rest >> 1) ^ (rest % 2 * 0xedb88320);
    table[byte] = rest;
  }
  return table;
}();

struct Packet {
  unsigned version : 3;
  unsigned hops : 6;
  int priority : 5;
  unsigned urgent : 1;
  unsigned checksum : 17;
};

}  // namespace

Arithmetic<std::int8_t> arithmetic_i8(std::int8_t a, std::int8_t b) { return arithmetic(a, b); }
Arithmetic<std::uint8_t> arithmetic_u8(std::uint8_t a, std::uint8_t b) { return arithmetic(a, b); }
Arithmetic<std::int16_t> arithmetic_i16(std::int16_t a, std::int16_t b) { return arithmetic(a, b); }
Arithmetic<std::uint16_t> arithmetic_u16(std::uint16_t a, std::uint16_t b) {
  return arithmetic(a, b);
}
Arithmetic<std::int32_t> arithmetic_i32(std::int32_t a, std::int32_t b) { return arithmetic(a, b); }
Arithmetic<std::uint32_t> arithmetic_u32(std::uint32_t a, std::uint32_t b) {
  return arithmetic(a, b);
}
Arithmetic<std::int64_t> arithmetic_i64(std::int64_t a, std::int64_t b) { return arithmetic(a, b); }
Arithmetic<std::uint64_t> arithmetic_u64(std::uint64_t a, std::uint64_t b) {
  return arithmetic(a, b);
}

std::uint64_t mix_hash(std::uint64_t key, std::uint32_t seed) {
  std::uint64_t state = key + 0x9e3779b97f4a7c15 * seed;
  for (int round = 0; round < 3; ++round) {
    state = (state ^ state >> 29) * 0xd6e8feb86659fd93;
    state = std::rotl(state, static_cast<int>(seed % 64) + round) + seed;
  }
  return state ^ state >> 32;
}

std::uint32_t crc32(const std::array<std::uint8_t, 12>& bytes, int count) {
  std::uint32_t rest = ~0U;
  for (int i = 0; i < count; ++i) rest = kCrcTable[(rest ^ bytes[i]) & 0xff] ^ rest >> 8;
  return ~rest;
}

std::int64_t modular_inverse(std::int32_t value, std::int32_t modulus) {
  std::int64_t a = value, b = modulus, x = 1, y = 0;
  while (b != 0) {
    x = std::exchange(y, x - a / b * y);
    a = std::exchange(b, a % b);
  }
  if (a != 1 && a != -1) return 0;
  return a * x < 0 ? a * x + modulus : a * x;
}

std::uint32_t modular_power(std::uint32_t base, std::uint32_t exponent, std::uint32_t modulus) {
  if (modulus == 0) return 0;
  std::uint64_t result = 1 % modulus, square = base;
  for (; exponent != 0; exponent >>= 1) {
    if ((exponent & 1) != 0) result = result * square % modulus;
    square = square * square % modulus;
  }
  return static_cast<std::uint32_t>(result);
}

std::array<int, 5> bit_statistics(std::uint64_t word) {
  const auto low = static_cast<std::uint32_t>(word);
  return {std::popcount(word), std::countl_zero(word), std::countr_zero(low),
          std::countl_one(static_cast<std::uint8_t>(word)),
          static_cast<int>(__builtin_bswap32(low))};
}

std::int32_t saturating_product(std::int32_t a, std::int32_t b) {
  using Limits = std::numeric_limits<std::int32_t>;
  std::int32_t product = 0;
  if (!__builtin_mul_overflow(a, b, &product)) return product;
  return (a < 0) == (b < 0) ? Limits::max() : Limits::min();
}

std::uint32_t forward_packet(std::uint32_t word, int adjustment) {
  Packet packet{};
  std::memcpy(&packet, &word, sizeof packet);
  if (packet.version < 2) return 0;
  --packet.hops;
  packet.priority += adjustment;
  if (packet.priority < -4) packet.urgent ^= 1;
  packet.checksum += packet.hops * 4099 + packet.priority;
  std::memcpy(&word, &packet, sizeof word);
  return word;
}

Converted convert(double x, std::int64_t word) {
  return {.truncated = static_cast<std::int32_t>(x),
          .large = static_cast<std::uint64_t>((x < 0 ? -x : x) * 0x1p33),
          .widened = static_cast<std::int16_t>(word),
          .narrowed = static_cast<std::uint8_t>(word),
          .from_signed = static_cast<double>(word),
          .from_unsigned = static_cast<double>(static_cast<std::uint64_t>(word)),
          .single = static_cast<float>(static_cast<std::uint32_t>(word)),
          .nonzero = x != 0};
}

std::uint16_t to_half(float x) {
  const auto bits = std::bit_cast<std::uint32_t>(x);
  const std::uint32_t sign = bits >> 16 & 0x8000, fraction = bits & 0x7fffff;
  const int exponent = static_cast<int>(bits >> 23 & 0xff) - 112;
  if (exponent >= 31) return sign | (x != x ? 0x7e00 : 0x7c00);
  if (exponent < -10) return sign;
  if (exponent <= 0) return sign | (fraction | 0x800000) >> (14 - exponent);
  return sign | exponent << 10 | fraction >> 13;
}

std::uint32_t recursive_gcd(std::uint32_t a, std::uint32_t b) {
  return b == 0 ? a : recursive_gcd(b, a % b);
}

namespace {

int subtract_digit(std::uint32_t number, int sum);

int add_digit(std::uint32_t number, int sum) {
  return number == 0 ? sum : subtract_digit(number / 10, sum + static_cast<int>(number % 10));
}

int subtract_digit(std::uint32_t number, int sum) {
  return number == 0 ? sum : add_digit(number / 10, sum - static_cast<int>(number % 10));
}

using Wide = __uint128_t;
using SignedWide = __int128_t;

Wide joined(Words words) { return Wide{words[1]} << 64 | words[0]; }
Words words_of(Wide x) {
  return {static_cast<std::uint64_t>(x), static_cast<std::uint64_t>(x >> 64)};
}

}  // namespace

int alternating_digit_sum(std::uint32_t number) { return add_digit(number, 0); }

std::array<Words, 10> arithmetic_128(Words a, Words b, std::uint8_t count) {
  static constexpr std::array<Wide, 3> kMasks{~Wide{0} / 3, Wide{5} << 63, 7};
  const Wide x = joined(a), y = joined(b);
  const auto signed_x = static_cast<SignedWide>(x), signed_y = static_cast<SignedWide>(y);
  const int by = count % 128;
  std::array<Wide, 3> held{x, y, x & y};
  held[count % 3] ^= kMasks[by % 3];
  const std::uint64_t order = (x < y) + 2 * (x >= y) + 4 * (x == y) + 8 * (x != y) +
                              16 * (signed_x <= signed_y) + 32 * (signed_x > signed_y);
  return {words_of(x + y),
          words_of(x - y),
          words_of(x * y),
          words_of(x << by),
          words_of(x >> by),
          words_of(signed_x >> by),
          words_of(SignedWide{static_cast<std::int64_t>(a[0])} * static_cast<std::int32_t>(b[0])),
          words_of(held[by % 3]),
          words_of(count < 128 ? x : y),
          Words{order, 0}};
}

std::array<Words, 2> division_128(Words a, Words b) {
  const Wide x = joined(a), y = joined(b);
  return {words_of(x % y), words_of(static_cast<SignedWide>(x | 1) / static_cast<SignedWide>(y))};
}

std::uint64_t permuted_congruential(std::uint64_t seed, std::uint8_t skipped) {
  Wide state = seed;
  for (int i = 0; i <= skipped; ++i)
    state = state * joined({0x4385df649fccf645, 0x2360ed051fc65da4}) + 1;
  const auto [low, high] = words_of(state);
  return std::rotr(low ^ high, static_cast<int>(state >> 122));
}

std::int64_t uniform_draw(std::uint64_t seed, std::int32_t most) {
  std::mt19937_64 engine(seed);
  return std::uniform_int_distribution<std::int64_t>(INT64_MIN / 4, most)(engine);
}

}  // namespace corpus
