// Functions of one float. Those that are holomorphic take complex numbers too. The `chlo` ones are
// expanded into StableHLO by every PJRT plugin.
#include <numbers>

#include "primitives/elementwise.hpp"

namespace systole::detail::ir {
namespace {

constexpr double kErfSlope = 2 * std::numbers::inv_sqrtpi;

Value exp(Value x) { return unary(Op::exp, x); }
Value rsqrt(Value x) { return unary(Op::rsqrt, x); }

/// 1 - x^2, with all its digits near 1.
Value complement_of_square(Value x) { return (1 - x) * (x + 1); }

Value is_on_left(Value x) {
  const Value real = convert(x, real_of(x.dtype()));
  return less(real, full_like(real, 0));
}

// y (1 - y) and 1 - y^2 would lose all their digits as y nears 1.

Value logistic_slope(Value x, Value y) {
  const Value left = is_on_left(x);
  const Value larger = select(left, 1 - y, y);
  return exp(select(left, x, -x)) * (larger * larger);
}

Value tanh_slope(Value x, Value y) {
  const Value left = is_on_left(x);
  const Value root = exp(select(left, x, -x)) * (select(left, -y, y) + 1);
  return root * root;
}

/// 3 y^2 for y^3 = x, in a form that cancels the error of XLA's root.
Value cube_slope(Value x, Value y) {
  const Value quotient = x / y, square = y * y;
  return square + 2 * select(is_nan(quotient), square, quotient);
}

/// Where the square of x could overflow, the 1 beside it is lost anyway.
Value asinh_slope(Value x) {
  const Value slope = rsqrt(x * x + 1);
  if (is_complex(x.dtype())) return slope;
  const Value size = unary(Op::abs, x);
  return select(less(full_like(x, 0x1p32), size), 1 / size, slope);
}

}  // namespace

Primitive exp_primitive() {
  return elementwise("stablehlo.exponential", is_inexact,
                     [](Value, Value y, Value dx) { return dx * y; });
}

Primitive expm1_primitive() {
  return elementwise("stablehlo.exponential_minus_one", is_inexact,
                     [](Value x, Value, Value dx) { return dx * exp(x); });
}

Primitive log_primitive() {
  return elementwise("stablehlo.log", is_inexact, [](Value x, Value, Value dx) { return dx / x; });
}

// XLA's log1p of an f64 is off by tens of epsilons between -0.42 and -0.29, where its polynomial no
// longer holds. There it gets twice the number, for which the argument is exact.
Primitive log1p_primitive() {
  static constexpr std::string_view kName = "stablehlo.log_plus_one";
  Primitive primitive =
      elementwise(kName, is_inexact, [](Value x, Value, Value dx) { return dx / (x + 1); });
  primitive.lower = [](const LowerCall& call) {
    if (call.results[0].dtype != f64) return call.as(kName);
    const Symbols parts = call.expand([](Builder&, const Values& v) {
      const Value x = v[0], above = less(full_like(x, -0.4375), x);
      const Value is_doubled = above & less(x, full_like(x, -0.28125));
      return Values{select(is_doubled, 2 * x + 1, x), is_doubled};
    });
    const Symbols logarithm = call.emitter.emit(kName, {parts[0]}, call.results, "", {});
    const Region halved =
        make_region({call.results[0], parts[1].type}, [](Builder&, const Values& v) {
          return Values{select(v[1], v[0] - std::numbers::ln2, v[0])};
        });
    return call.emitter.emit(*halved, {logarithm[0], parts[1]});
  };
  return primitive;
}

Primitive sqrt_primitive() {
  return elementwise(
      "stablehlo.sqrt", is_inexact, [](Value, Value y, Value dx) { return dx * (0.5 / y); },
      OpKind::arithmetic);
}

Primitive rsqrt_primitive() {
  return elementwise("stablehlo.rsqrt", is_inexact,
                     [](Value x, Value y, Value dx) { return dx * (-0.5 * y / x); });
}

Primitive cbrt_primitive() {
  return elementwise("stablehlo.cbrt", is_float,
                     [](Value x, Value y, Value dx) { return dx / cube_slope(x, y); });
}

Primitive logistic_primitive() {
  return elementwise("stablehlo.logistic", is_inexact,
                     [](Value x, Value y, Value dx) { return dx * logistic_slope(x, y); });
}

Primitive sin_primitive() {
  return elementwise("stablehlo.sine", is_inexact,
                     [](Value x, Value, Value dx) { return dx * unary(Op::cos, x); });
}

Primitive cos_primitive() {
  return elementwise("stablehlo.cosine", is_inexact,
                     [](Value x, Value, Value dx) { return dx * -unary(Op::sin, x); });
}

Primitive tan_primitive() {
  return elementwise("stablehlo.tan", is_inexact,
                     [](Value, Value y, Value dx) { return dx * (y * y + 1); });
}

Primitive asin_primitive() {
  return elementwise("chlo.asin", is_inexact,
                     [](Value x, Value, Value dx) { return dx * rsqrt(complement_of_square(x)); });
}

Primitive acos_primitive() {
  return elementwise("chlo.acos", is_inexact,
                     [](Value x, Value, Value dx) { return dx * -rsqrt(complement_of_square(x)); });
}

Primitive atan_primitive() {
  return elementwise("chlo.atan", is_inexact,
                     [](Value x, Value, Value dx) { return dx / (x * x + 1); });
}

Primitive sinh_primitive() {
  return elementwise("chlo.sinh", is_inexact,
                     [](Value x, Value, Value dx) { return dx * unary(Op::cosh, x); });
}

Primitive cosh_primitive() {
  return elementwise("chlo.cosh", is_inexact,
                     [](Value x, Value, Value dx) { return dx * unary(Op::sinh, x); });
}

Primitive tanh_primitive() {
  return elementwise("stablehlo.tanh", is_inexact,
                     [](Value x, Value y, Value dx) { return dx * tanh_slope(x, y); });
}

Primitive asinh_primitive() {
  return elementwise("chlo.asinh", is_inexact,
                     [](Value x, Value, Value dx) { return dx * asinh_slope(x); });
}

Primitive acosh_primitive() {
  return elementwise("chlo.acosh", is_inexact,
                     [](Value x, Value, Value dx) { return dx * (rsqrt(x - 1) * rsqrt(x + 1)); });
}

Primitive atanh_primitive() {
  return elementwise("chlo.atanh", is_inexact,
                     [](Value x, Value, Value dx) { return dx / complement_of_square(x); });
}

Primitive erf_primitive() {
  return elementwise("chlo.erf", is_float,
                     [](Value x, Value, Value dx) { return dx * (kErfSlope * exp(-x * x)); });
}

Primitive erfc_primitive() {
  return elementwise("chlo.erfc", is_float,
                     [](Value x, Value, Value dx) { return dx * (-kErfSlope * exp(-x * x)); });
}

Primitive erfinv_primitive() {
  return elementwise("chlo.erf_inv", is_float,
                     [](Value, Value y, Value dx) { return dx * (1 / kErfSlope * exp(y * y)); });
}

Primitive lgamma_primitive() {
  return elementwise("chlo.lgamma", is_float,
                     [](Value x, Value, Value dx) { return dx * unary(Op::digamma, x); });
}

Primitive digamma_primitive() {
  return elementwise("chlo.digamma", is_float, [](Value x, Value, Value dx) {
    return dx * binary(Op::polygamma, full_like(x, 1), x);
  });
}

}  // namespace systole::detail::ir
