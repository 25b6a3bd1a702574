#include "array/corrections.hpp"

#include <limits>

#include "primitives/by_format.hpp"

namespace systole::detail {
namespace {

using ir::Op;
using ir::Value;

Value is_between(Value x, double low, double high) {
  return ir::less(ir::full_like(x, low), x) & ir::less(x, ir::full_like(x, high));
}

// XLA computes atanh and the real parts of complex logarithms with its log1p, whose fault
// primitives/transcendental.cpp describes.

Value real_atanh(Value y, Value x) {
  const Value size = ir::unary(Op::abs, x);
  const Value twice = ir::unary(Op::log1p, 2 * size / (1 - size));
  return corrected(y, is_between(size, 0.25, 0.5), 0.5 * ir::unary(Op::sign, x) * twice);
}

Value complex_log(Value y, Value z) {
  const Value real = ir::unary(Op::real, z);
  const Value imag = ir::unary(Op::imag, z);
  const Value square = real * real + imag * imag;
  const Value better = corrected(ir::unary(Op::real, y), is_between(square, 0.5, 0.75),
                                 0.5 * ir::unary(Op::log, square));
  return ir::binary(Op::complex, better, ir::unary(Op::imag, y));
}

/// XLA raises to the power of a rounded third, so a step of Newton's method follows.
Value cube_root(Value y, Value x) {
  const Value ordinary =
      is_between(ir::unary(Op::abs, x), 0, std::numeric_limits<double>::infinity());
  return corrected(y, ordinary, y - (1.0 / 3) * (y - x / (y * y)));
}

/// XLA takes exp(x - log 2), and the rounding of that difference costs as many ulps as x is large.
Value hyperbolic(Value y, Value x, Op op) {
  const Value size = ir::unary(Op::abs, x);
  const Value rising = ir::unary(Op::exp, size);
  const Value falling = 1 / rising;
  const Value twice =
      op == Op::cosh ? rising + falling : ir::unary(Op::sign, x) * (rising - falling);
  const Value is_finite = ir::less(size, ir::full_by_format(x, 709, 87));
  return corrected(y, ir::less(ir::full_like(x, 2), size) & is_finite, 0.5 * twice);
}

/// XLA takes exp(-x * x), and the rounding of that square costs as many ulps as it is large.
Value far_erfc(Value y, Value x) {
  const Value high = ir::convert(ir::convert(x, f32), f64), low = x - high;
  const Value lost = (high * high - x * x) + low * (x + high);
  return corrected(y, is_between(x, 1, 27), y - y * lost);
}

/// The sign of a zero tells from which side it nears the pole.
Value with_pole(Value y, Value x, int order) {
  return ir::select(ir::is_zero(x), order % 2 == 0 ? -1 / x : 1 / (x * x), y);
}

}  // namespace

// The order of the subtractions keeps the sign of a zero.
Value corrected(Value y, Value wanted, Value better) {
  return ir::select(wanted, fixed(better) - (fixed(y) - y), y);
}

Value accurate(Op op, Value x) {
  const Value y = ir::unary(op, x);
  const DType dtype = x.dtype();
  if (op == Op::log && dtype == c128) return complex_log(y, x);
  if (op == Op::log1p && dtype == c128) return complex_log(y, x + 1);
  if (op == Op::atanh && dtype == f64) return real_atanh(y, x);
  if ((op == Op::sinh || op == Op::cosh) && dtype == f64) return hyperbolic(y, x, op);
  // XLA's stops 3 ulps short of 1 (openxla/xla issue 41122).
  if (op == Op::erf && dtype == f32)
    return corrected(y, ir::less(ir::full_like(x, 3.8325), ir::unary(Op::abs, x)),
                     ir::unary(Op::sign, x));
  if (op == Op::erfc && dtype == f64) return far_erfc(y, x);
  if (op == Op::cbrt) return cube_root(y, x);
  // XLA halves x on the way, which flushes the least numbers to zero.
  if (op == Op::asin && ir::is_float(dtype)) return corrected(y, is_between(x, -1e-30, 1e-30), x);
  // The logarithms of 0! and 1! are exact.
  if (op == Op::lgamma) return corrected(y, ir::is_zero((x - 1) * (x - 2)), ir::full_like(x, 0));
  return op == Op::digamma ? with_pole(y, x, 0) : y;
}

Value accurate_polygamma(int order, Value x) {
  if (order == 0) return accurate(Op::digamma, x);
  const Value y = ir::binary(Op::polygamma, ir::full_like(x, order), x);
  // XLA's series gives NaN at infinity.
  const Value is_far = ir::equal(x, ir::full_like(x, std::numeric_limits<double>::infinity()));
  return with_pole(ir::select(is_far, ir::full_like(x, 0), y), x, order);
}

Value extremum_or_nan(Op op, Value x, Value y) {
  const Value result = ir::binary(op, x, y);
  if (!ir::is_float(x.dtype())) return result;
  const Value is_first = ir::is_nan(x);
  return ir::select(is_first | ir::is_nan(y), fixed(ir::select(is_first, x, y)), result);
}

}  // namespace systole::detail
