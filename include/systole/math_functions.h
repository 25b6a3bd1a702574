// The functions of one array of floats that are primitives. These lists declare each `name` as
//
//     systole::Array systole::name(const systole::Array& x);                        in C++
//     systole_status systole_name(systole_array** out, const systole_array* x);     in C
#ifndef SYSTOLE_MATH_FUNCTIONS_H
#define SYSTOLE_MATH_FUNCTIONS_H

// clang-format off
// These also take complex numbers.
#define SYSTOLE_COMPLEX_MATH(X)                          \
  X(sqrt) X(rsqrt) X(exp) X(expm1) X(log) X(log1p)       \
  X(sin) X(cos) X(tan) X(asin) X(acos) X(atan)           \
  X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh)

// `lgamma` is log |gamma(x)|, and `digamma` is its derivative.
#define SYSTOLE_REAL_MATH(X) \
  X(cbrt) X(erf) X(erfc) X(erfinv) X(lgamma) X(digamma)
// clang-format on

#define SYSTOLE_MATH_FUNCTIONS(X) SYSTOLE_COMPLEX_MATH(X) SYSTOLE_REAL_MATH(X)

#endif
