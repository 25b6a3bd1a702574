// The primitives as functions of `Value`. Nothing here promotes or broadcasts its operands, except
// that a number takes the type of the value beside it.
#pragma once

#include "primitives/builder.hpp"

namespace systole::detail::ir {

Value constant(Builder& builder, Literal literal);
Value full(Builder& builder, const Type& type, double value);
Value iota(Builder& builder, const Type& type, std::int64_t axis);
inline Value zeros(Builder& builder, const Type& type) { return full(builder, type, 0); }
inline Value full_like(Value x, double value) { return full(*x.builder, x.type(), value); }

/// The values, with zeros of the matching type in place of the null ones.
Values or_zeros(Builder& builder, const Values& values, const Types& types);

Value unary(Op op, Value x);
Value binary(Op op, Value x, Value y);
Value compare(Comparison comparison, Value x, Value y);
Value select(Value predicate, Value if_true, Value if_false, Selection why = Selection::plain);
/// `select` of whole rows: the predicate has only the leading axis.
Value select_rows(Value predicate, Value if_true, Value if_false, Selection why = Selection::plain);
/// From a complex dtype to a real one, it keeps the real part.
Value convert(Value x, DType dtype);
Value bitcast(Value x, DType dtype);

inline Value operator-(Value x) { return unary(Op::negate, x); }
inline Value operator+(Value x, Value y) { return binary(Op::add, x, y); }
inline Value operator-(Value x, Value y) { return binary(Op::subtract, x, y); }
inline Value operator*(Value x, Value y) { return binary(Op::multiply, x, y); }
inline Value operator/(Value x, Value y) { return binary(Op::divide, x, y); }
inline Value operator&(Value x, Value y) { return binary(Op::bit_and, x, y); }
inline Value operator|(Value x, Value y) { return binary(Op::bit_or, x, y); }
inline Value operator^(Value x, Value y) { return binary(Op::bit_xor, x, y); }
inline Value operator<<(Value x, int bits) { return binary(Op::shift_left, x, full_like(x, bits)); }
inline Value operator>>(Value x, int bits) {
  return binary(Op::shift_right, x, full_like(x, bits));
}
inline Value operator+(Value x, double y) { return x + full_like(x, y); }
inline Value operator-(Value x, double y) { return x - full_like(x, y); }
inline Value operator-(double x, Value y) { return full_like(y, x) - y; }
inline Value operator*(double x, Value y) { return full_like(y, x) * y; }
inline Value operator/(double x, Value y) { return full_like(y, x) / y; }
inline Value equal(Value x, Value y) { return compare(Comparison::eq, x, y); }
inline Value less(Value x, Value y) { return compare(Comparison::lt, x, y); }
inline Value is_zero(Value x) { return equal(x, full_like(x, 0)); }
inline Value is_nan(Value x) { return compare(Comparison::ne, x, x); }
inline Value operator~(Value x) { return unary(Op::bit_not, x); }
inline Value maximum(Value x, Value y) { return binary(Op::maximum, x, y); }
inline Value minimum(Value x, Value y) { return binary(Op::minimum, x, y); }
/// The order of `argsort`, in which NaN is last.
inline Value comes_before(Value x, Value y) {
  const Value smaller = less(x, y);
  const Value is_number = ~is_nan(x);
  return smaller | (is_number & is_nan(y));
}
/// A real value stays as it is.
Value conjugate(Value x);

/// x * factor, but zero wherever the factor is, whatever x is. In a derivative that zero is exact:
/// see passes/guard_derivatives.hpp.
inline Value scale(Value x, Value factor) { return binary(Op::scale, x, factor); }

/// A tangent or a cotangent of the caller's choice, whose zeros are exact.
Value as_seed(Value x);

/// The sum of two tangents, either of which may be null.
Value accumulate(Value x, Value y);

Value broadcast(Value x, const Shape& shape, const Dims& axes);
/// NumPy's broadcasting: axes align at the end, and extents of one stretch.
Value broadcast_to(Value x, const Shape& shape);
/// `x` repeated along a new leading axis.
Value repeat(Value x, std::int64_t extent);
Value reshape(Value x, const Shape& shape);
Value transpose(Value x, const Dims& permutation);
Value move_axis(Value x, std::int64_t from, std::int64_t to);
Value reverse(Value x, const Dims& axes);
Value slice(Value x, Slice bounds);
Value slice_axis(Value x, std::int64_t axis, std::int64_t start, std::int64_t stop,
                 std::int64_t step = 1);
Value pad(Value x, Padding padding);
Value concatenate(const Values& parts, std::int64_t axis);

Value gather(Value x, Value starts, Windows windows);
Value scatter(Value x, Value starts, Value values, Windows windows);
/// Entry `index`, a scalar in range, of the leading axis; and `x` with that entry replaced.
Value get_row(Value x, Value index);
Value set_row(Value x, Value index, Value row);

Value reduce(Op op, Value x, const Dims& axes);
inline Value sum(Value x, const Dims& axes) { return reduce(Op::reduce_sum, x, axes); }
/// Whether any element of a bool array is set, as a scalar.
inline Value any(Value x) { return reduce(Op::reduce_max, x, sequence(0, x.rank())); }
Value dot(Value x, Value y, Contraction contraction);
Value convolution(Value x, Value kernel, Convolution geometry);
Value fft(Value x, Fourier kind);

}  // namespace systole::detail::ir
