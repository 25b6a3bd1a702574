// Scalar operations with C++'s meaning, which XLA's own differ from in small ways.
#include "lift/emit/emit.hpp"

namespace systole::detail::lift {
namespace {

using ir::Comparison;
using ir::Op;
using ir::Value;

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
  const bool is_unsigned = code == Code::unsigned_divide || code == Code::unsigned_remainder ||
                           code == Code::unsigned_shift_right || code >= Code::unsigned_less;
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

Value of_floats(Code code, Value x, Value y) {
  if (code == Code::negate) return -x;
  return is_comparison(code) ? ir::compare(comparison_of(code), x, y)
                             : ir::binary(op_of(code), x, y);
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

Value emit_operation(Term term, const ir::Values& operands) {
  const Kind from = term->operands[0]->kind;
  if (term->code == Code::select)
    return ir::select(ir::broadcast_to(operands[0], operands[1].shape()), operands[1], operands[2]);
  if (is_conversion(term->code)) return converted(term->code, operands[0], from, term->kind);
  return from.floating ? of_floats(term->code, operands[0], operands.back())
                       : of_integers(term, operands[0], operands[1]);
}

}  // namespace systole::detail::lift
