// What the library's own compositions need beside systole/elementwise.hpp.
#pragma once

#include <utility>
#include "array/apply.hpp"
#include "systole/elementwise.hpp"

namespace systole::detail {

/// `f` of the operands, once they have this dtype and a common shape.
Array combine(std::string_view name, DType dtype, const Operand& x, const Operand& y,
              FunctionRef<ir::Value(ir::Value, ir::Value)> f);

/// `where` that is no branch of the user's, so matrix products before it get no guard against NaN.
Array choose(const Array& condition, const Operand& x, const Operand& y);

/// The signs of the parts of `x`, as the slope of a function with a kink at 0. There the second
/// derivative is infinite.
Array kink(const Array& x);

/// `x` in the dtype in which a function like `exp` is computed.
inline Array as_float(const Array& x) { return astype(x, ir::float_of(x.dtype())); }

/// |x|^2, with no root taken.
inline Array abs_squared(const Array& x) {
  return ir::is_complex(x.dtype()) ? square(real(x)) + square(imag(x)) : square(x);
}

/// 16-bit floats lose their low bits long before a sum ends, and short integers overflow.
inline DType accumulator(DType dtype) {
  if (itemsize(dtype) >= 4) return dtype;
  return ir::is_float(dtype) ? f32 : ir::is_unsigned(dtype) ? u32 : i32;
}

/// The dtype of a sum or a product of the elements. Integers get 64 bits, as in NumPy, and a count
/// of bools gets the dtype of a position.
inline DType total_dtype(const Array& x) {
  if (x.dtype() == boolean) return std::in_range<std::int32_t>(x.size()) ? i32 : i64;
  return ir::is_inexact(x.dtype()) ? x.dtype() : ir::is_unsigned(x.dtype()) ? u64 : i64;
}

/// `x` in the dtype in which that is computed.
inline Array as_terms(const Array& x) { return astype(x, accumulator(total_dtype(x))); }

/// The least or the greatest scalar of a real dtype, which is an infinity for floats.
inline Array lowest(DType dtype) {
  return from_bytes({dtype, {}}, ir::encode_lowest(dtype).data());
}
inline Array highest(DType dtype) {
  return from_bytes({dtype, {}}, ir::encode_highest(dtype).data());
}

}  // namespace systole::detail
