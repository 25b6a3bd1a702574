#include "array/real_functions.hpp"

#include <limits>
#include <numbers>

#include "array/corrections.hpp"
#include "primitives/by_format.hpp"

namespace systole::detail {

using ir::Op;
using ir::Value;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

namespace {

/// The exponent of the nearest power of two, and the natural logarithm of x over that power.
std::pair<Value, Value> split_logarithm(Value x) {
  const bool wide = x.dtype() == f64;
  const double bias = wide ? 1023 : 127;
  const int mantissa = wide ? 52 : 23;
  const Value bits = ir::bitcast(std::numbers::sqrt2 * x, wide ? i64 : i32) >> mantissa;
  const auto limit = [&](int sign) {
    return wide ? ir::full_by_format(bits, bias + sign * 1022, bias + sign * 126)
                : ir::full_like(bits, bias + sign * 126);
  };
  const Value field = ir::minimum(ir::maximum(bits, limit(-1)), limit(1));
  const Value inverse = ir::bitcast((2 * bias - field) << mantissa, x.dtype());
  const Value rest = ir::unary(Op::log, x * inverse);
  return {ir::convert(field - bias, x.dtype()), rest};
}

}  // namespace

Value is_infinite(Value x) { return ir::equal(magnitude(x), ir::full_like(x, kInfinity)); }

Value real_power_of(double base, Value x) {
  return ir::binary(Op::power, ir::full_like(x, base), x);
}

Value real_log2(Value x) {
  const auto [exponent, rest] = split_logarithm(x);
  return exponent + std::numbers::log2e * rest;
}

// The first product is exact, and the rest is so small that its error cannot move the logarithm of
// a power of ten off its integer.
Value real_log10(Value x) {
  constexpr double kHigh = 0x1.3442p-2, kLow = -0x1.95ec10c0219dcp-19;  // Of log10(2).
  const auto [exponent, rest] = split_logarithm(x);
  return kHigh * exponent + (kLow * exponent + std::numbers::log10e * rest);
}

Value real_hypot(Value x, Value y) { return ir::binary(Op::hypot, x, y); }

Value has_sign_bit(Value x) {
  const Value bits = ir::bitcast(x, x.dtype() == f64 ? i64 : x.dtype() == f32 ? i32 : i16);
  return ir::less(bits, ir::full_like(bits, 0));
}

Value real_copysign(Value x, Value y) {
  const Value is_negative = has_sign_bit(x);
  return ir::select(is_negative ^ has_sign_bit(y), -x, x);
}

}  // namespace systole::detail
