// Scalar operations with C++'s meaning, which XLA's own differ from in small ways.
#include <bit>
#include <cmath>

#include "array/corrections.hpp"
#include "lifted/emit.hpp"

namespace systole::detail::lift {
namespace {

using ir::Comparison;
using ir::Op;
using ir::Value;

bool has_constant(Term term) { return std::ranges::any_of(term->operands, &Node::is_constant); }

int spare_bits(Kind kind) { return ir::bit_width(dtype_of(kind)) - kind.bits; }

Value as_signed(Value x, Kind kind) { return kind == kBool ? -ir::convert(x, i8) : x; }

/// The low bits of any integer, as a value of this kind.
Value as_kind(Value x, Kind kind) {
  if (kind == kBool) return ~ir::is_zero(x & ir::full_like(x, 1));
  x = ir::convert(x, dtype_of(kind));
  const int spare = spare_bits(kind);
  return spare == 0 ? x : (x << spare) >> spare;
}

Comparison comparison_of(Code code) {
  if (code == Code::equal) return Comparison::eq;
  return code == Code::less || code == Code::unsigned_less ? Comparison::lt : Comparison::le;
}

Op op_of(Code code) {
  switch (code) {
    case Code::add:
      return Op::add;
    case Code::subtract:
      return Op::subtract;
    case Code::multiply:
      return Op::multiply;
    case Code::divide:
    case Code::unsigned_divide:
      return Op::divide;
    case Code::remainder:
    case Code::unsigned_remainder:
      return Op::remainder;
    case Code::shift_left:
      return Op::shift_left;
    case Code::shift_right:
    case Code::unsigned_shift_right:
      return Op::shift_right;
    case Code::bit_and:
      return Op::bit_and;
    case Code::bit_or:
      return Op::bit_or;
    case Code::bit_xor:
      return Op::bit_xor;
    default:
      bug("not an operation on two numbers");
  }
}

Value converted(Code code, Value x, Kind from, Kind to) {
  if (code == Code::bitcast) return ir::bitcast(x, dtype_of(to));
  const bool is_signed = code == Code::convert;
  if (!from.floating) x = is_signed ? as_signed(x, from) : as_unsigned(x, from);
  if (to.floating) return ir::convert(x, dtype_of(to));
  const DType whole = to == kBool ? i8 : dtype_of(to);
  return as_kind(from.floating ? ir::convert(x, is_signed ? whole : ir::unsigned_of(whole)) : x,
                 to);
}

Value of_integers(Term term, Value x, Value y) {
  const Code code = term->code;
  const Kind kind = term->operands[0]->kind;
  if (code == Code::equal) return ir::equal(x, y);
  if (code == Code::bit_xor && term->operands[1]->equals(~0ULL)) return ~x;
  if (code >= Code::bit_and && code <= Code::bit_xor) return ir::binary(op_of(code), x, y);
  // XLA takes a signed square to be positive, though it may wrap round.
  const bool is_unsigned = code == Code::unsigned_divide || code == Code::unsigned_remainder ||
                           code == Code::unsigned_shift_right || code >= Code::unsigned_less ||
                           (code == Code::multiply && !has_constant(term));
  x = is_unsigned ? as_unsigned(x, kind) : as_signed(x, kind);
  y = is_unsigned ? as_unsigned(y, kind) : as_signed(y, kind);
  if (is_comparison(code)) return ir::compare(comparison_of(code), x, y);
  const Op op = op_of(code);
  // A path that is not taken may divide by zero, and XLA traps if it folds that.
  if ((op == Op::divide || op == Op::remainder) &&
      (!term->operands[1]->is_constant() || term->operands[1]->equals(0)))
    y = ir::select(ir::is_zero(y), ir::full_like(y, 1), y);
  return as_kind(ir::binary(op, x, y), kind);
}

/// The same number, but XLA does not see how it was made.
Value hidden(Value x) { return ir::select(ir::is_nan(x), -x, x); }

bool is_sum(Term term) { return term->is(Code::add) || term->is(Code::subtract); }

bool is_power_of_two(Term term) {
  int exponent = 0;
  return term->is_constant() &&
         std::abs(std::frexp(real_value(term->number, term->kind), &exponent)) == 0.5 &&
         std::abs(exponent) < 126;
}

/// XLA knows the laws of these, such as log(exp(x)) = x, which fail where a step overflows.
bool is_power(Term term) {
  constexpr std::array<std::string_view, 5> kNames{"exp", "exp2", "exp10", "pow", "sqrt"};
  if (term->is(Code::multiply)) return term->operands[0] == term->operands[1];
  return term->form == Form::math && std::ranges::count(kNames, term->function->name) > 0;
}

/// XLA folds 0 <= x * x, which a NaN makes false.
bool may_look_positive(Term term) {
  return term->form == Form::math || term->is(Code::multiply) || term->is(Code::select);
}

/// Whether XLA could regroup operand `side` of a sum, product or quotient with the other.
bool regroups(Term term, std::size_t side) {
  const Term operand = term->operands[side];
  const Term other = term->operands[1 - side];
  if (term->is(Code::divide))
    return operand->is(Code::divide) || (side == 1 && operand->form == Form::math);
  if (term->is(Code::multiply) && operand->form == Form::math)
    return side == 0 && other->form == Form::math && is_power(operand) && is_power(other);
  if (!(is_sum(term) ? is_sum(operand) : operand->is(term->code))) return false;
  // An argument may turn out to be a constant.
  if (other->scope == nullptr && is_sum(term) && std::ranges::count(operand->operands, other) > 0)
    return true;
  return has_constant(operand) &&
         (other->is_constant() ||
          (side == 0 && !is_sum(term) && other->is(term->code) && has_constant(other)));
}

// XLA regroups floats as if they were real numbers: (x + a) + b, (x * a) * b, (x / y) / z. It
// multiplies by the reciprocal of a constant, which would make int(49.0 / 49) zero, and it drops
// the + 0 that turns -0 into 0.
Value of_floats(Term term, Value x, Value y) {
  const Code code = term->code;
  if (code == Code::negate) return -x;
  const Term left = term->operands[0];
  const Term right = term->operands[1];
  if (is_comparison(code)) {
    const bool may_be_zero = left->is_constant() ? left->equals(0) : left->form == Form::input;
    if (code == Code::less_equal && may_be_zero && may_look_positive(right)) y = hidden(y);
    return ir::compare(comparison_of(code), x, y);
  }
  if (regroups(term, 0)) x = hidden(x);
  if (regroups(term, 1)) {
    y = hidden(y);
  } else if (code == Code::divide ? right->scope == nullptr && !is_power_of_two(right)
                                  : code == Code::add && right->equals(0)) {
    y = ir::select(ir::is_nan(x), fixed(x), y);
  }
  return ir::binary(op_of(code), x, y);
}

}  // namespace

DType dtype_of(Kind kind) {
  if (kind.floating) return kind == kFloat ? f32 : f64;
  if (kind == kBool) return boolean;
  return kind.bits <= 8 ? i8 : kind.bits <= 16 ? i16 : kind.bits <= 32 ? i32 : i64;
}

Value as_unsigned(Value x, Kind kind) {
  if (kind == kBool) return ir::convert(x, u8);
  x = ir::convert(x, ir::unsigned_of(x.dtype()));
  const int spare = spare_bits(kind);
  return spare == 0 ? x : (x << spare) >> spare;
}

Value emit_math(Term term, ir::Values operands) {
  if (is_power(term->operands[0])) operands[0] = hidden(operands[0]);
  return term->function->emit(operands);
}

Value emit_operation(Term term, const ir::Values& operands) {
  const Kind from = term->operands[0]->kind;
  if (term->code == Code::select)
    return ir::select(ir::broadcast_to(operands[0], operands[1].shape()), operands[1], operands[2]);
  if (is_conversion(term->code)) return converted(term->code, operands[0], from, term->kind);
  return from.floating ? of_floats(term, operands[0], operands.back())
                       : of_integers(term, operands[0], operands[1]);
}

}  // namespace systole::detail::lift
