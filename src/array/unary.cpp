// Conversions, signs, rounding, parts and tests, from systole/elementwise.hpp.
#include <cmath>

#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "array/float_limits.hpp"
#include "array/real_functions.hpp"
#include "systole/creation.hpp"

namespace systole {
namespace {

using namespace detail;
using ir::Op;

Array primitive(std::string_view name, Op op, const Array& x) {
  return apply(name, {x}, [&](const ir::Values& v) { return ir::unary(op, v[0]); });
}

Array rounded(std::string_view name, Op op, const Array& x) {
  return ir::is_float(require_real(name, x.dtype())) ? primitive(name, op, x) : x;
}

bool has_sign(const Array& x) { return ir::is_float(x.dtype()) || ir::is_signed(x.dtype()); }
bool is_complex(const Array& x) { return ir::is_complex(x.dtype()); }

void require_bits(std::string_view name, const Array& x) {
  if (ir::is_inexact(x.dtype())) fail("{}: needs integers or booleans, got {}", name, type_of(x));
}

}  // namespace

Array astype(const Array& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return apply("astype", {x}, [&](const ir::Values& v) { return ir::convert(v[0], dtype); });
}

Array bitcast(const Array& x, DType dtype) {
  for (const DType each : {x.dtype(), dtype}) {
    if (each == boolean || ir::is_complex(each) || itemsize(each) != itemsize(dtype)) {
      fail("bitcast: needs integers or floats of one width, got {} and {}", type_of(x), dtype);
    }
  }
  return apply("bitcast", {x}, [&](const ir::Values& v) { return ir::bitcast(v[0], dtype); });
}

Array stop_gradient(const Array& x) { return primitive("stop_gradient", Op::stop_gradient, x); }

Array positive(const Array& x) {
  if (x.dtype() == boolean) fail("positive: needs numbers, got {}", type_of(x));
  return x;
}

Array negative(const Array& x) {
  if (x.dtype() == boolean) fail("negative: needs numbers, got {}; use logical_not", type_of(x));
  return primitive("negative", Op::negate, x);
}

Array abs(const Array& x) {
  if (is_complex(x)) return hypot(real(x), imag(x));
  return has_sign(x) ? primitive("abs", Op::abs, x) : x;
}

Array sign(const Array& x) {
  if (is_complex(x)) {
    const Array size = choose(x == 0, 1, abs(x));
    return choose(x == 0, 0, complex(real(x) / size, imag(x) / size));
  }
  return has_sign(x) ? primitive("sign", Op::sign, x) : astype(x != 0, x.dtype());
}

Array detail::kink(const Array& x) {
  return ir::is_complex(x.dtype()) ? complex(kink(real(x)), kink(imag(x)))
                                   : apply_operation("abs", {Op::kink}, {x})[0];
}

Array signbit(const Array& x) {
  if (!ir::is_float(require_real("signbit", x.dtype()))) return x < 0;
  return apply("signbit", {x}, [](const ir::Values& v) { return has_sign_bit(v[0]); });
}

Array floor(const Array& x) { return rounded("floor", Op::floor, x); }
Array ceil(const Array& x) { return rounded("ceil", Op::ceil, x); }

Array trunc(const Array& x) {
  return ir::is_float(require_real("trunc", x.dtype())) ? choose(x < 0, ceil(x), floor(x)) : x;
}

Array round(const Array& x) {
  return is_complex(x) ? complex(round(real(x)), round(imag(x))) : rounded("round", Op::round, x);
}

Array square(const Array& x) { return x.dtype() == boolean ? astype(x, i32) : x * x; }

Array complex(const Operand& real, const Operand& imag) {
  const DType part =
      ir::real_of(ir::complex_of(require_real("complex", common_dtype({real, imag}))));
  return combine("complex", part, real, imag,
                 [](ir::Value a, ir::Value b) { return ir::binary(Op::complex, a, b); });
}

Array real(const Array& x) { return is_complex(x) ? primitive("real", Op::real, x) : x; }
Array imag(const Array& x) {
  return is_complex(x) ? primitive("imag", Op::imag, x) : zeros_like(x);
}

Array conj(const Array& x) {
  return is_complex(x) ? apply("conj", {x}, [](const ir::Values& v) { return ir::conjugate(v[0]); })
                       : x;
}

Array angle(const Array& x) { return atan2(imag(x), real(x)); }

Array isnan(const Array& x) { return not_equal(x, x); }

Array isinf(const Array& x) {
  if (is_complex(x)) return isinf(real(x)) | isinf(imag(x));
  return ir::is_float(x.dtype()) ? abs(x) == HUGE_VAL : zeros(x.shape(), boolean);
}

Array isfinite(const Array& x) {
  if (is_complex(x)) return isfinite(real(x)) & isfinite(imag(x));
  return ir::is_float(x.dtype()) ? abs(x) < HUGE_VAL : ones(x.shape(), boolean);
}

Array nan_to_num(const Array& x, double nan) {
  if (is_complex(x)) return complex(nan_to_num(real(x), nan), nan_to_num(imag(x), nan));
  if (!ir::is_float(x.dtype())) return x;
  const Array most = ones({}, x.dtype()) * limits_of(x.dtype()).max;
  return where(isfinite(x), x, choose(isnan(x), nan, choose(x > 0, most, -most)));
}

Array logical_not(const Array& x) {
  return primitive("logical_not", Op::bit_not, astype(x, boolean));
}

Array bitwise_invert(const Array& x) {
  require_bits("bitwise_invert", x);
  return primitive("bitwise_invert", Op::bit_not, x);
}

Array bitwise_count(const Array& x) {
  require_bits("bitwise_count", x);
  return astype(x.dtype() == boolean ? x : primitive("bitwise_count", Op::bit_count, abs(x)), u8);
}

}  // namespace systole
