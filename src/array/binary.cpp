// Arithmetic, comparison, logic and choice, from systole/elementwise.hpp.
#include "array/apply.hpp"
#include "array/arguments.hpp"
#include "array/corrections.hpp"
#include "array/elementwise.hpp"
#include "primitives/regions.hpp"
#include "systole/elementwise.hpp"

namespace systole {
namespace {

using namespace detail;
using ir::Comparison;
using ir::Op;
using ir::Value;

Array primitive(std::string_view name, Op op, DType dtype, const Operand& x, const Operand& y) {
  return combine(name, dtype, x, y, [&](Value a, Value b) { return ir::binary(op, a, b); });
}

Array extremum(std::string_view name, Op op, const Operand& x, const Operand& y) {
  return combine(name, require_real(name, common_dtype({x, y})), x, y,
                 [&](Value a, Value b) { return extremum_or_nan(op, a, b); });
}

Array comparison(std::string_view name, Comparison how, const Operand& x, const Operand& y) {
  const DType dtype = common_dtype({x, y});
  if (how != Comparison::eq && how != Comparison::ne) require_real(name, dtype);
  return combine(name, dtype, x, y, [&](Value a, Value b) { return ir::compare(how, a, b); });
}

DType of_numbers(const Operand& x, const Operand& y) { return common_dtype({x, y, 0}); }

DType of_bits(std::string_view name, DType dtype) {
  if (ir::is_inexact(dtype))
    fail("{}: needs integers or booleans, but the operands promote to {}", name, dtype);
  return dtype;
}

/// XLA's compiler ends the process if it finds a constant integer divided by a constant zero.
Value safe_divisor(Value y) {
  return ir::is_float(y.dtype()) ? y : ir::select(ir::is_zero(y), ir::full_like(y, 1), y);
}

Value c_remainder(Value x, Value y) { return ir::binary(Op::remainder, x, safe_divisor(y)); }

/// Where C's remainder has the wrong sign for a quotient that rounds down.
Value rounded_up(Value rest, Value divisor) {
  const Value zero = ir::full_like(rest, 0);
  return ir::compare(Comparison::ne, rest, zero) & (ir::less(rest, zero) ^ ir::less(divisor, zero));
}

Value integer_quotient(Value x, Value y) {
  const Value excess = ir::convert(rounded_up(c_remainder(x, y), y), x.dtype());
  return ir::select(ir::is_zero(y), y, x / safe_divisor(y) - excess);
}

Value float_quotient(Value x, Value y) {
  const Value rest = c_remainder(x, y);
  // This is whole but for rounding.
  const Value quotient = (x - rest) / y - ir::convert(rounded_up(rest, y), x.dtype());
  const Value below = ir::unary(Op::floor, quotient);
  const Value nearest =
      below + ir::convert(ir::less(ir::full_like(x, 0.5), quotient - below), x.dtype());
  // A zero has the sign of the ratio.
  const Value ratio = fixed(x / y);
  return ir::select(ir::is_zero(y), ratio, ir::select(ir::is_zero(nearest), 0 * ratio, nearest));
}

/// XLA reads only the low six bits of an integer exponent, so it gets them six at a time.
Value power_in_full(Value x, Value exponent) {
  const auto power = [](Value a, Value b) { return ir::binary(Op::power, a, b); };
  Value result = ir::full_like(x, 1);
  Value base = x;
  for (int shift = 0; shift < ir::bit_width(x.dtype()); shift += 6) {
    result = result * power(base, (exponent >> shift) & ir::full_like(x, 63));
    base = base * power(base, ir::full_like(x, 63));
  }
  return result;
}

/// Large arrays first ask whether any exponent, in any member of a batch, has more bits.
Value power_of_naturals(Value x, Value exponent) {
  constexpr std::int64_t kWorthBranching = 512;
  if (x.type().size() < kWorthBranching) return power_in_full(x, exponent);
  const Value is_large = ir::any(ir::less(ir::full_like(x, 63), exponent));
  // What a branch computes from outer values alone would be placed before it.
  const ir::Region in_full = ir::make_region(
      {x.type(), x.type()},
      [](ir::Builder&, const ir::Values& v) { return ir::Values{power_in_full(v[0], v[1])}; });
  return ir::cond(
      *x.builder, ir::is_zero(ir::unary(Op::batch_max, ir::convert(is_large, i32))),
      [&](ir::Builder& inner, const ir::Values&) {
        return inner.apply({Op::power}, {x, exponent});
      },
      [&](ir::Builder& inner, const ir::Values&) {
        return inner.inline_graph(*in_full, {x, exponent});
      })[0];
}

Value integer_power(Value x, Value exponent) {
  const Value result = power_of_naturals(x, exponent);
  const Value of_unit = ir::binary(Op::power, x, exponent & ir::full_like(x, 1));
  const Value is_unit = ir::is_zero(x - 1) | ir::is_zero(x + 1);
  const Value zero = ir::full_like(x, 0);
  return ir::select(ir::less(exponent, zero), ir::select(is_unit, of_unit, zero), result);
}

/// XLA goes by way of log x, which makes NaN of a zero.
Value complex_power(Value x, Value exponent) {
  const Value real = ir::unary(Op::real, exponent);
  const Value vanishes = ir::is_zero(x) & ir::less(ir::full_like(real, 0), real) &
                         ~ir::is_zero(ir::unary(Op::imag, exponent));
  return ir::select(vanishes, ir::full_like(x, 0), ir::binary(Op::power, x, exponent));
}

Value by_squaring(Value x, std::int64_t exponent) {
  if (exponent == 1) return x;
  const Value half = by_squaring(x, exponent / 2);
  const Value even = half * half;
  return exponent % 2 == 0 ? even : even * x;
}

Array selection(ir::Selection why, const Array& condition, const Operand& x, const Operand& y) {
  const DType dtype = common_dtype({x, y});
  const Arrays arrays{condition, as_array("where", x, dtype), as_array("where", y, dtype)};
  const Shape shape = common_shape("where", arrays);
  return apply("where", arrays, [&](const ir::Values& v) {
    ir::Values all;
    for (const Value value : v)
      all.push_back(ir::broadcast_to(ir::convert(value, all.empty() ? boolean : dtype), shape));
    return ir::select(all[0], all[1], all[2], why);
  });
}

}  // namespace

Array detail::combine(std::string_view name, DType dtype, const Operand& x, const Operand& y,
                      FunctionRef<Value(Value, Value)> f) {
  const Arrays arrays{as_array(name, x, dtype), as_array(name, y, dtype)};
  const Shape shape = common_shape(name, arrays);
  return apply(name, arrays, [&](const ir::Values& v) {
    const Value first = ir::broadcast_to(ir::convert(v[0], dtype), shape);
    return f(first, ir::broadcast_to(ir::convert(v[1], dtype), shape));
  });
}

Array add(const Operand& x, const Operand& y) {
  const DType dtype = common_dtype({x, y});
  return primitive("add", dtype == boolean ? Op::bit_or : Op::add, dtype, x, y);
}

Array subtract(const Operand& x, const Operand& y) {
  const DType dtype = common_dtype({x, y});
  if (dtype == boolean) fail("subtract: needs numbers, got two bools; use bitwise_xor, or astype");
  return primitive("subtract", Op::subtract, dtype, x, y);
}

Array multiply(const Operand& x, const Operand& y) {
  const DType dtype = common_dtype({x, y});
  return primitive("multiply", dtype == boolean ? Op::bit_and : Op::multiply, dtype, x, y);
}

Array divide(const Operand& x, const Operand& y) {
  return primitive("divide", Op::divide, ir::float_of(common_dtype({x, y})), x, y);
}

Array floor_divide(const Operand& x, const Operand& y) {
  const DType dtype = require_real("floor_divide", of_numbers(x, y));
  return combine("floor_divide", dtype, x, y, [&](Value a, Value b) {
    if (!ir::is_float(dtype)) return integer_quotient(a, b);
    const Value wide = ir::convert(a, accumulator(dtype));
    return ir::convert(float_quotient(wide, ir::convert(b, wide.dtype())), dtype);
  });
}

Array remainder(const Operand& x, const Operand& y) {
  const DType dtype = require_real("remainder", of_numbers(x, y));
  return combine("remainder", dtype, x, y, [&](Value a, Value b) {
    const Value rest = c_remainder(a, b);
    const Value result = ir::select(rounded_up(rest, b), rest + b, rest);
    if (!ir::is_float(dtype)) return result;
    return corrected(result, ir::is_zero(result), 0 * ir::unary(Op::sign, b));
  });
}

Array fmod(const Operand& x, const Operand& y) {
  return combine("fmod", require_real("fmod", of_numbers(x, y)), x, y,
                 [](Value a, Value b) { return c_remainder(a, b); });
}

Array pow(const Operand& x, const Operand& y) {
  const DType dtype = of_numbers(x, y);
  // Products are faster, and as exact for a few factors. For complex numbers they are more so.
  const std::int64_t factors = Access::array(y) == nullptr ? Access::number(y).integer : 0;
  return combine("pow", dtype, x, y, [&](Value a, Value b) {
    if (factors > 0 && factors <= (ir::is_float(dtype) ? 4 : 64)) return by_squaring(a, factors);
    if (ir::is_complex(dtype)) return complex_power(a, b);
    return ir::is_integer(dtype) ? integer_power(a, b) : ir::binary(Op::power, a, b);
  });
}

Array maximum(const Operand& x, const Operand& y) { return extremum("maximum", Op::maximum, x, y); }
Array minimum(const Operand& x, const Operand& y) { return extremum("minimum", Op::minimum, x, y); }

Array equal(const Operand& x, const Operand& y) {
  return comparison("equal", Comparison::eq, x, y);
}
Array not_equal(const Operand& x, const Operand& y) {
  return comparison("not_equal", Comparison::ne, x, y);
}
Array less(const Operand& x, const Operand& y) { return comparison("less", Comparison::lt, x, y); }
Array less_equal(const Operand& x, const Operand& y) {
  return comparison("less_equal", Comparison::le, x, y);
}
Array greater(const Operand& x, const Operand& y) {
  return comparison("greater", Comparison::gt, x, y);
}
Array greater_equal(const Operand& x, const Operand& y) {
  return comparison("greater_equal", Comparison::ge, x, y);
}

Array isclose(const Operand& x, const Operand& y, double rtol, double atol) {
  const DType dtype = ir::float_of(common_dtype({x, y}));
  const Array a = astype(as_array("isclose", x, dtype), dtype);
  const Array b = astype(as_array("isclose", y, dtype), dtype);
  common_shape("isclose", {a, b});
  return (a == b) | (isfinite(b) & (abs(a - b) <= atol + rtol * abs(b)));
}

Array logical_and(const Operand& x, const Operand& y) {
  return primitive("logical_and", Op::bit_and, boolean, x, y);
}
Array logical_or(const Operand& x, const Operand& y) {
  return primitive("logical_or", Op::bit_or, boolean, x, y);
}
Array logical_xor(const Operand& x, const Operand& y) {
  return primitive("logical_xor", Op::bit_xor, boolean, x, y);
}

Array bitwise_and(const Operand& x, const Operand& y) {
  return primitive("bitwise_and", Op::bit_and, of_bits("bitwise_and", common_dtype({x, y})), x, y);
}

Array bitwise_or(const Operand& x, const Operand& y) {
  return primitive("bitwise_or", Op::bit_or, of_bits("bitwise_or", common_dtype({x, y})), x, y);
}

Array bitwise_xor(const Operand& x, const Operand& y) {
  return primitive("bitwise_xor", Op::bit_xor, of_bits("bitwise_xor", common_dtype({x, y})), x, y);
}

Array bitwise_left_shift(const Operand& x, const Operand& y) {
  return primitive("bitwise_left_shift", Op::shift_left,
                   of_bits("bitwise_left_shift", of_numbers(x, y)), x, y);
}

Array bitwise_right_shift(const Operand& x, const Operand& y) {
  return primitive("bitwise_right_shift", Op::shift_right,
                   of_bits("bitwise_right_shift", of_numbers(x, y)), x, y);
}

Array where(const Array& condition, const Operand& x, const Operand& y) {
  return selection(ir::Selection::branch, condition, x, y);
}

Array detail::choose(const Array& condition, const Operand& x, const Operand& y) {
  return selection(ir::Selection::plain, condition, x, y);
}

Array clip(const Array& x, const Operand& min, const Operand& max) {
  const DType dtype = require_real("clip", common_dtype({x, min, max}));
  const Arrays all{astype(x, dtype), as_array("clip", min, dtype), as_array("clip", max, dtype)};
  common_shape("clip", all);
  return minimum(maximum(all[0], all[1]), all[2]);
}

}  // namespace systole
