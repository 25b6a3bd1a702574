#include "lift/emit/bit_slopes.hpp"

#include <cmath>

#include "array/corrections.hpp"
#include "primitives/tailored.hpp"

namespace systole::detail::lift {
namespace {

using ir::Value;

/// Shifts and factors up to 2^8 scale a float's bits. Larger ones take them apart, or hash them.
constexpr int kPivot = 8;
constexpr int kCarrierBits = 52;

int mantissa_bits(DType dtype) { return dtype == f32 ? 23 : 52; }

/// The power of two below a float, with its sign. It is ±1 for 0 and for what is not finite.
Value binade(Value x) {
  const Value bits = ir::bitcast(fixed(x), x.dtype() == f32 ? i32 : i64);
  const int mantissa = mantissa_bits(x.dtype());
  const Value power = ir::convert(ir::bitcast((bits >> mantissa) << mantissa, x.dtype()), f64);
  const Value one = ir::full_like(power, 1);
  return ir::select(ir::is_zero(power) | ir::is_nan(power - power),
                    ir::select(ir::less(bits, ir::full_like(bits, 0)), -one, one), power);
}

}  // namespace

Value BitSlopes::of_pattern(Term bits, Value value) {
  const Slope slope = of(bits);
  const int mantissa = mantissa_bits(value.dtype());
  if (slope.is_unknown) return {};
  constexpr int kLeastFineBits = 10;
  if (!slope.carrier || (slope.is_rounded && slope.pivot - kPivot > mantissa - kLeastFineBits))
    return value;
  const Value carrier = std::ldexp(1.0, kCarrierBits - mantissa) * slope.carrier * binade(value);
  return ir::with_slope(value, ir::convert(carrier, value.dtype()));
}

Value BitSlopes::of_number(Term integer, Value value) {
  if (!integer->float_bits) return value;
  const Slope slope = of(integer);
  if (!slope.carrier || slope.is_rounded) return value;
  return ir::with_slope(value,
                        ir::convert(std::ldexp(1.0, kCarrierBits) * slope.carrier, value.dtype()));
}

BitSlopes::Slope BitSlopes::of(Term term) {
  if (const auto known = known_.find(term); known != known_.end()) return known->second;
  const Slope slope = find(term);
  return known_[term] = slope;
}

BitSlopes::Slope BitSlopes::find(Term term) {
  if (term->kind == kBool) return {};
  if (term->form != TermForm::operation || term->length != 0)
    return {.is_unknown = term->float_bits};
  const Term first = term->operands[0];
  if (first->kind.floating) {
    const Value x = values_.at(first), wide = ir::convert(x, f64);
    if (!term->is(Opcode::bitcast)) return {std::ldexp(1.0, -kCarrierBits) * wide, kPivot, true};
    return {std::ldexp(1.0, mantissa_bits(x.dtype()) - kCarrierBits) * (wide / binade(x)), kPivot};
  }
  Slope slope = is_conversion(term->code) ? of(first) : of_binary(term);
  if (slope.is_unknown && !term->float_bits) return {};
  const bool has_pivot = slope.pivot >= 0 && slope.pivot < term->kind.bits;
  return has_pivot ? slope : Slope{};
}

BitSlopes::Slope BitSlopes::of_binary(Term term) {
  const Term left = term->operands.end()[-2], right = term->operands.back();
  const Slope x = of(left), y = of(right);
  constexpr Slope kUnknown{.is_unknown = true};
  if (x.is_unknown || y.is_unknown) return kUnknown;
  if (!x.carrier && !y.carrier) return {};
  Slope slope = !y.carrier || (x.carrier && !x.is_rounded) ? x : y;
  const auto part = [&](const Slope& each) {
    return each.carrier && each.is_rounded == slope.is_rounded ? each.carrier
                                                               : ir::full_like(slope.carrier, 0);
  };
  const auto times = [&](Value carrier) { return Slope{carrier, slope.pivot, slope.is_rounded}; };
  if (term->is(Opcode::select))
    return times(ir::select(values_.at(term->operands[0]), part(x), part(y)));
  if (term->is(Opcode::add)) return times(part(x) + part(y));
  if (term->is(Opcode::subtract)) return times(part(x) - part(y));
  if (x.carrier && y.carrier && x.is_rounded == y.is_rounded) return kUnknown;

  if (term->code >= Opcode::bit_and && term->code <= Opcode::bit_xor) {
    const Value other = values_.at(slope.carrier == x.carrier ? right : left) >> slope.pivot;
    const Value is_clear = ir::is_zero(other & ir::full_like(other, 1));
    const Value zero = ir::full_like(slope.carrier, 0);
    if (term->is(Opcode::bit_and)) return times(ir::select(is_clear, zero, slope.carrier));
    return times(
        ir::select(is_clear, slope.carrier, term->is(Opcode::bit_or) ? zero : -slope.carrier));
  }
  if (!right->is_constant()) return kUnknown;
  const auto number = static_cast<double>(signed_value(right->number, right->kind));
  const bool is_small = std::abs(number) <= (1 << kPivot);
  if (term->is(Opcode::shift_left) || term->is(Opcode::shift_right) ||
      term->is(Opcode::unsigned_shift_right)) {
    const int shift =
        static_cast<int>(std::clamp(number, 0.0, 64.0)) * (term->is(Opcode::shift_left) ? 1 : -1);
    slope.pivot += shift;
    return times(std::ldexp(1.0, shift) * slope.carrier);
  }
  if (term->is(Opcode::multiply) && is_small) return times(number * slope.carrier);
  if (term->is(Opcode::divide) || term->is(Opcode::unsigned_divide))
    return is_small ? times(1 / number * slope.carrier) : Slope{};
  return kUnknown;
}

}  // namespace systole::detail::lift
