#include "lift/program/fold.hpp"

#include <bit>
#include <cmath>

namespace systole::detail::lift {
namespace {

std::uint64_t converted(Opcode code, ScalarKind from, ScalarKind to, std::uint64_t x) {
  const bool is_signed = code == Opcode::convert;
  if (code == Opcode::bitcast) return x;
  if (from.floating) {
    const double value = real_value(x, from);
    if (to.floating) return real_bits(value, to);
    if (!(value >= -0x1p63 && value < 0x1p64)) return 0;
    return value < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
                     : static_cast<std::uint64_t>(value);
  }
  const std::int64_t value = signed_value(x, from);
  if (!to.floating) return is_signed ? static_cast<std::uint64_t>(value) : x;
  // Straight to float, because by way of a double it would be rounded twice.
  if (to == kFloat)
    return real_bits(is_signed ? static_cast<float>(value) : static_cast<float>(x), to);
  return real_bits(is_signed ? static_cast<double>(value) : static_cast<double>(x), to);
}

// A double has so many digits that these, done on floats, round as if done in floats.
std::uint64_t of_reals(Opcode code, ScalarKind kind, double x, double y) {
  switch (code) {
    case Opcode::add:
      return real_bits(x + y, kind);
    case Opcode::subtract:
      return real_bits(x - y, kind);
    case Opcode::multiply:
      return real_bits(x * y, kind);
    case Opcode::divide:
      return real_bits(x / y, kind);
    case Opcode::remainder:
      return real_bits(std::fmod(x, y), kind);
    case Opcode::negate:
      return real_bits(-x, kind);
    case Opcode::equal:
      return x == y;
    case Opcode::less:
      return x < y;
    case Opcode::less_equal:
      return x <= y;
    default:
      bug("not an operation on floats");
  }
}

std::uint64_t of_integers(Opcode code, ScalarKind kind, std::uint64_t x, std::uint64_t y) {
  const std::int64_t a = signed_value(x, kind);
  const std::int64_t b = signed_value(y, kind);
  switch (code) {
    case Opcode::add:
      return x + y;
    case Opcode::subtract:
      return x - y;
    case Opcode::multiply:
      return x * y;
    case Opcode::divide:
      return b == 0 ? 0 : b == -1 ? -x : static_cast<std::uint64_t>(a / b);
    case Opcode::remainder:
      return b == 0 || b == -1 ? 0 : static_cast<std::uint64_t>(a % b);
    case Opcode::negate:
      return -x;
    case Opcode::unsigned_divide:
      return y == 0 ? 0 : x / y;
    case Opcode::unsigned_remainder:
      return y == 0 ? 0 : x % y;
    case Opcode::shift_left:
      return y < kind.bits ? x << y : 0;
    case Opcode::shift_right:
      return static_cast<std::uint64_t>(a >> std::min<std::uint64_t>(y, 63));
    case Opcode::unsigned_shift_right:
      return y < kind.bits ? x >> y : 0;
    case Opcode::bit_and:
      return x & y;
    case Opcode::bit_or:
      return x | y;
    case Opcode::bit_xor:
      return x ^ y;
    case Opcode::equal:
      return x == y;
    case Opcode::less:
      return a < b;
    case Opcode::less_equal:
      return a <= b;
    case Opcode::unsigned_less:
      return x < y;
    case Opcode::unsigned_less_equal:
      return x <= y;
    default:
      bug("not an operation on integers");
  }
}

}  // namespace

double real_value(std::uint64_t bits, ScalarKind kind) {
  return kind == kFloat ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                        : std::bit_cast<double>(bits);
}

std::uint64_t real_bits(double value, ScalarKind kind) {
  return kind == kFloat ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                        : std::bit_cast<std::uint64_t>(value);
}

std::uint64_t fold(Opcode code, ScalarKind from, ScalarKind to, std::uint64_t x, std::uint64_t y) {
  if (is_conversion(code)) return wrapped(converted(code, from, to, x), to);
  if (from.floating) return of_reals(code, from, real_value(x, from), real_value(y, from));
  return wrapped(of_integers(code, from, x, y), to);
}

}  // namespace systole::detail::lift
