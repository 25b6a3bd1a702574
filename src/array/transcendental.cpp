// The functions of floats in systole/elementwise.hpp.
#include <numbers>

#include "array/arguments.hpp"
#include "array/corrections.hpp"
#include "array/elementwise.hpp"
#include "array/real_functions.hpp"

namespace systole {
namespace {

using namespace detail;
using ir::Op;
using ir::Value;

/// 16-bit floats are worked on as f32, so that they are rounded once.
Array of_one(std::string_view name, const Array& x, FunctionRef<Value(Value)> f) {
  const DType dtype = ir::float_of(x.dtype());
  return apply(name, {x}, [&](const ir::Values& v) {
    return ir::convert(f(ir::convert(v[0], accumulator(dtype))), dtype);
  });
}

Array of_two(std::string_view name, const Operand& x, const Operand& y,
             FunctionRef<Value(Value, Value)> f) {
  const DType dtype = ir::float_of(require_real(name, common_dtype({x, y})));
  return combine(name, dtype, x, y, [&](Value a, Value b) {
    const Value first = ir::convert(a, accumulator(dtype));
    return ir::convert(f(first, ir::convert(b, accumulator(dtype))), dtype);
  });
}

Array holomorphic(std::string_view name, Op op, const Array& x) {
  return of_one(name, x, [&](Value a) { return accurate(op, a); });
}

Array of_reals(std::string_view name, Op op, const Array& x) {
  require_real(name, x.dtype());
  return holomorphic(name, op, x);
}

Value log(Value x) { return accurate(Op::log, x); }

/// A complex product would turn an infinite part into NaN.
Value times_real(double factor, Value x) {
  if (!ir::is_complex(x.dtype())) return factor * x;
  const Value real = factor * ir::unary(Op::real, x);
  return ir::binary(Op::complex, real, factor * ir::unary(Op::imag, x));
}

}  // namespace

Array reciprocal(const Array& x) {
  return of_one("reciprocal", x, [](Value a) { return 1 / a; });
}

#define SYSTOLE_DEFINE(name) \
  Array name(const Array& x) { return holomorphic(#name, Op::name, x); }
SYSTOLE_COMPLEX_MATH(SYSTOLE_DEFINE)
#undef SYSTOLE_DEFINE
#define SYSTOLE_DEFINE(name) \
  Array name(const Array& x) { return of_reals(#name, Op::name, x); }
SYSTOLE_REAL_MATH(SYSTOLE_DEFINE)
#undef SYSTOLE_DEFINE

Array polygamma(int order, const Array& x) {
  if (order < 0) fail("polygamma: the order cannot be negative, got {}", order);
  require_real("polygamma", x.dtype());
  return of_one("polygamma", x, [&](Value a) { return accurate_polygamma(order, a); });
}

Array exp2(const Array& x) {
  return of_one("exp2", x, [](Value a) {
    if (ir::is_complex(a.dtype())) return ir::unary(Op::exp, times_real(std::numbers::ln2, a));
    return real_power_of(2, a);
  });
}

Array log2(const Array& x) {
  return of_one("log2", x, [](Value a) {
    return ir::is_complex(a.dtype()) ? times_real(std::numbers::log2e, log(a)) : real_log2(a);
  });
}

Array log10(const Array& x) {
  return of_one("log10", x, [](Value a) {
    return ir::is_complex(a.dtype()) ? times_real(std::numbers::log10e, log(a)) : real_log10(a);
  });
}

Array atan2(const Operand& y, const Operand& x) {
  return of_two("atan2", y, x, [](Value a, Value b) { return ir::binary(Op::atan2, a, b); });
}

Array hypot(const Operand& x, const Operand& y) {
  return of_two("hypot", x, y, [](Value a, Value b) { return real_hypot(a, b); });
}

// With `select` in place of `maximum`, every derivative is right at a tie.
Array logaddexp(const Operand& x, const Operand& y) {
  return of_two("logaddexp", x, y, [](Value a, Value b) {
    const Value second_wins = ir::less(a, b);
    const Value high = ir::select(second_wins, b, a);
    const Value gap = ir::select(second_wins, a, b) - high;
    const Value both_infinite = ir::equal(a, b) & is_infinite(a);
    return high + ir::unary(Op::log1p, ir::unary(Op::exp, ir::select(both_infinite,
                                                                     ir::full_like(a, 0), gap)));
  });
}

Array xlogy(const Operand& x, const Operand& y) {
  return of_two("xlogy", x, y, [](Value a, Value b) {
    const Value logarithm = log(b);
    const Value product = fixed(a * logarithm);
    return ir::select(ir::is_nan(b) | (ir::is_nan(product) & ~ir::is_zero(a)), product,
                      ir::scale(logarithm, a));
  });
}

Array copysign(const Operand& x, const Operand& y) {
  const DType dtype = ir::float_of(require_real("copysign", common_dtype({x, y})));
  return combine("copysign", dtype, x, y, [](Value a, Value b) { return real_copysign(a, b); });
}

Array nextafter(const Operand& x, const Operand& y) {
  return combine("nextafter", ir::float_of(require_real("nextafter", common_dtype({x, y}))), x, y,
                 [](Value a, Value b) { return ir::binary(Op::next_after, a, b); });
}

}  // namespace systole
