// Arithmetic on scalars that are known. A scalar is its bits, zero-extended.
#pragma once

#include "lift/program/program.hpp"

namespace systole::detail::lift {

constexpr std::uint64_t mask_of(int bits) { return bits >= 64 ? ~0ULL : (1ULL << bits) - 1; }
constexpr std::uint64_t wrapped(std::uint64_t bits, ScalarKind kind) {
  return bits & mask_of(kind.bits);
}
constexpr std::int64_t signed_value(std::uint64_t bits, ScalarKind kind) {
  return static_cast<std::int64_t>(bits << (64 - kind.bits)) >> (64 - kind.bits);
}
constexpr ScalarKind integer_kind(std::int64_t bits) { return {static_cast<std::uint8_t>(bits)}; }

double real_value(std::uint64_t bits, ScalarKind kind);
std::uint64_t real_bits(double value, ScalarKind kind);

constexpr bool is_comparison(Opcode code) {
  return code >= Opcode::equal && code <= Opcode::unsigned_less_equal;
}
constexpr bool is_conversion(Opcode code) {
  return code >= Opcode::convert && code <= Opcode::bitcast;
}

/// An operation on one or two scalars of kind `from`. What C++ leaves undefined gives some value.
std::uint64_t fold(Opcode code, ScalarKind from, ScalarKind to, std::uint64_t x, std::uint64_t y);

}  // namespace systole::detail::lift
