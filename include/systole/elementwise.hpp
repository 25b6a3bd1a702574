// Elementwise functions, with NumPy's broadcasting and results, and JAX's promotion.
#pragma once

#include "systole/array.hpp"
#include "systole/math_functions.h"

namespace systole {

/// Converting a float to an integer truncates and saturates, and NaN becomes 0. Converting a
/// complex number to a real one drops its imaginary part.
Array astype(const Array& x, DType dtype);
/// Reinterprets the bits as another real dtype of the same width.
Array bitcast(const Array& x, DType dtype);

/// `x`, with a derivative of zero.
Array stop_gradient(const Array& x);

// Signs and rounding. Integers stay integers.
Array positive(const Array& x);
Array negative(const Array& x);
Array abs(const Array& x);
Array sign(const Array& x);
Array signbit(const Array& x);
Array floor(const Array& x);
Array ceil(const Array& x);
Array trunc(const Array& x);
/// Rounds to the nearest integer, with ties to even.
Array round(const Array& x);
Array square(const Array& x);

// Complex numbers.
Array complex(const Operand& real, const Operand& imag);
Array real(const Array& x);
Array imag(const Array& x);
Array conj(const Array& x);
Array angle(const Array& x);

// Functions of floats. 64-bit integers are converted to f64, and other integers to f32.
/// sqrt, exp, log, sin, tanh, erf and the others that math_functions.h lists.
#define SYSTOLE_DECLARE(name) Array name(const Array& x);
SYSTOLE_MATH_FUNCTIONS(SYSTOLE_DECLARE)
#undef SYSTOLE_DECLARE
Array reciprocal(const Array& x);
Array exp2(const Array& x);
Array log2(const Array& x);
Array log10(const Array& x);
/// The derivative of `digamma` of this order.
Array polygamma(int order, const Array& x);
Array atan2(const Operand& y, const Operand& x);
Array hypot(const Operand& x, const Operand& y);
/// log(exp(x) + exp(y)), without overflow.
Array logaddexp(const Operand& x, const Operand& y);
/// x log(y), defined as 0 where x is 0.
Array xlogy(const Operand& x, const Operand& y);
Array copysign(const Operand& x, const Operand& y);
Array nextafter(const Operand& x, const Operand& y);

// Arithmetic. An integer divided by 0 gives 0, as does its remainder.
Array add(const Operand& x, const Operand& y);
Array subtract(const Operand& x, const Operand& y);
Array multiply(const Operand& x, const Operand& y);
Array divide(const Operand& x, const Operand& y);
Array floor_divide(const Operand& x, const Operand& y);
/// `remainder` has the sign of `y`, as in Python. `fmod` has the sign of `x`, as in C++.
Array remainder(const Operand& x, const Operand& y);
Array fmod(const Operand& x, const Operand& y);
/// An integer to a negative power rounds towards 0.
Array pow(const Operand& x, const Operand& y);
Array maximum(const Operand& x, const Operand& y);
Array minimum(const Operand& x, const Operand& y);
Array clip(const Array& x, const Operand& min, const Operand& max);

// Comparisons. Complex numbers have no order.
Array equal(const Operand& x, const Operand& y);
Array not_equal(const Operand& x, const Operand& y);
Array less(const Operand& x, const Operand& y);
Array less_equal(const Operand& x, const Operand& y);
Array greater(const Operand& x, const Operand& y);
Array greater_equal(const Operand& x, const Operand& y);
Array isnan(const Array& x);
Array isinf(const Array& x);
Array isfinite(const Array& x);
/// |x - y| <= atol + rtol |y|
Array isclose(const Operand& x, const Operand& y, double rtol = 1e-5, double atol = 1e-8);

Array logical_not(const Array& x);
Array logical_and(const Operand& x, const Operand& y);
Array logical_or(const Operand& x, const Operand& y);
Array logical_xor(const Operand& x, const Operand& y);

Array bitwise_invert(const Array& x);
/// The number of bits that are set in |x|, as u8.
Array bitwise_count(const Array& x);
Array bitwise_and(const Operand& x, const Operand& y);
Array bitwise_or(const Operand& x, const Operand& y);
Array bitwise_xor(const Operand& x, const Operand& y);
Array bitwise_left_shift(const Operand& x, const Operand& y);
Array bitwise_right_shift(const Operand& x, const Operand& y);

/// A NaN or an infinite derivative on the side that is not selected does not reach the gradient.
Array where(const Array& condition, const Operand& x, const Operand& y);
/// `nan` in place of NaN, and the largest finite numbers in place of the infinities.
Array nan_to_num(const Array& x, double nan = 0);

inline Array operator+(const Array& x) { return positive(x); }
inline Array operator-(const Array& x) { return negative(x); }
inline Array operator!(const Array& x) { return logical_not(x); }
inline Array operator~(const Array& x) { return bitwise_invert(x); }
inline Array operator+(const Operand& x, const Operand& y) { return add(x, y); }
inline Array operator-(const Operand& x, const Operand& y) { return subtract(x, y); }
inline Array operator*(const Operand& x, const Operand& y) { return multiply(x, y); }
inline Array operator/(const Operand& x, const Operand& y) { return divide(x, y); }
inline Array operator%(const Operand& x, const Operand& y) { return remainder(x, y); }
inline Array operator==(const Operand& x, const Operand& y) { return equal(x, y); }
inline Array operator!=(const Operand& x, const Operand& y) { return not_equal(x, y); }
inline Array operator<(const Operand& x, const Operand& y) { return less(x, y); }
inline Array operator<=(const Operand& x, const Operand& y) { return less_equal(x, y); }
inline Array operator>(const Operand& x, const Operand& y) { return greater(x, y); }
inline Array operator>=(const Operand& x, const Operand& y) { return greater_equal(x, y); }
inline Array operator&(const Operand& x, const Operand& y) { return bitwise_and(x, y); }
inline Array operator|(const Operand& x, const Operand& y) { return bitwise_or(x, y); }
inline Array operator^(const Operand& x, const Operand& y) { return bitwise_xor(x, y); }
inline Array operator<<(const Operand& x, const Operand& y) { return bitwise_left_shift(x, y); }
inline Array operator>>(const Operand& x, const Operand& y) { return bitwise_right_shift(x, y); }

// These assign a new array to the variable. Copies of the old array do not change.
inline Array& operator+=(Array& x, const Operand& y) { return x = x + y; }
inline Array& operator-=(Array& x, const Operand& y) { return x = x - y; }
inline Array& operator*=(Array& x, const Operand& y) { return x = x * y; }
inline Array& operator/=(Array& x, const Operand& y) { return x = x / y; }
inline Array& operator%=(Array& x, const Operand& y) { return x = x % y; }
inline Array& operator&=(Array& x, const Operand& y) { return x = x & y; }
inline Array& operator|=(Array& x, const Operand& y) { return x = x | y; }
inline Array& operator^=(Array& x, const Operand& y) { return x = x ^ y; }
inline Array& operator<<=(Array& x, const Operand& y) { return x = x << y; }
inline Array& operator>>=(Array& x, const Operand& y) { return x = x >> y; }

}  // namespace systole
