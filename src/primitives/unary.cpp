// Signs, rounding, bits and changes of dtype.
#include <cmath>

#include "primitives/elementwise.hpp"

namespace systole::detail::ir {
namespace {

Types change_dtype(const ShapeCall& call) {
  call.require_arity(1);
  return {{call.operation.get<DType>(), call.operands[0].shape}};
}

/// The real or the imaginary part. As in JAX, transposition does not conjugate.
Primitive part(std::string_view name, Value (*transposed)(Value cotangent, Value zero)) {
  return {
      .kind = OpKind::selection,
      .cost = kCheap,
      .shape = [](const ShapeCall& call) -> Types {
        const Type x = same_types(1, is_complex)(call)[0];
        return {{real_of(x.dtype), x.shape}};
      },
      .jvp = linear,
      .transpose =
          [=](const TransposeCall& call) {
            return Values{transposed(call.cotangents[0], full_like(call.cotangents[0], 0))};
          },
      .batch = batch_elementwise,
      .lower = lower_as(name),
  };
}

}  // namespace

Primitive abs_primitive() {
  return elementwise(
      "stablehlo.abs", has_sign,
      [](Value x, Value /*y*/, Value dx) { return dx * unary(Op::kink, x); }, OpKind::selection,
      kCheap);
}

// `sign`, as the slope of `abs`. Its own slope at 0 is infinite, so that the second derivative of
// abs(x)^2 is NaN there, and not 0.
Primitive kink_primitive() {
  return elementwise(
      "stablehlo.sign", is_float,
      [](Value x, Value /*y*/, Value dx) {
        return scale(dx, select(is_zero(x), full_like(x, HUGE_VAL), full_like(x, 0)));
      },
      OpKind::discrete, kCheap);
}

Primitive real_primitive() {
  return part("stablehlo.real", [](Value c, Value zero) { return binary(Op::complex, c, zero); });
}

Primitive imag_primitive() {
  return part("stablehlo.imag", [](Value c, Value zero) { return binary(Op::complex, zero, -c); });
}

Primitive complex_primitive() {
  return {
      .kind = OpKind::selection,
      .cost = kCheap,
      .shape = [](const ShapeCall& call) -> Types {
        const Type x =
            same_types(2, [](DType dtype) { return dtype == f32 || dtype == f64; })(call)[0];
        return {{complex_of(x.dtype), x.shape}};
      },
      .jvp = linear,
      .transpose = [](const TransposeCall& call) -> Values {
        return {unary(Op::real, call.cotangents[0]), -unary(Op::imag, call.cotangents[0])};
      },
      .batch = batch_elementwise,
      .lower = lower_as("stablehlo.complex"),
  };
}

Primitive sign_primitive() { return flat("stablehlo.sign", 1, has_sign); }
Primitive floor_primitive() { return flat("stablehlo.floor", 1, is_float); }
Primitive ceil_primitive() { return flat("stablehlo.ceil", 1, is_float); }
Primitive round_primitive() { return flat("stablehlo.round_nearest_even", 1, is_float); }
Primitive bit_count_primitive() { return flat("stablehlo.popcnt", 1, is_integer); }
Primitive bit_not_primitive() { return flat("stablehlo.not", 1, has_bits); }

Primitive negate_primitive() {
  return {
      .kind = OpKind::selection,
      .cost = kCheap,
      .shape = same_types(1, is_number),
      .jvp = linear,
      .transpose = [](const TransposeCall& call) { return Values{-call.cotangents[0]}; },
      .batch = batch_elementwise,
      .lower = lower_as("stablehlo.negate"),
  };
}

Primitive convert_primitive() {
  return {
      .kind = OpKind::discrete,
      .cost = kCheap,
      .shape = change_dtype,
      .jvp =
          [](const JvpCall& call) {
            return is_inexact(call.operation.get<DType>()) ? linear(call) : zero_derivative(call);
          },
      .transpose =
          [](const TransposeCall& call) {
            return Values{convert(call.cotangents[0], call.operand_types[0].dtype)};
          },
      .batch = batch_elementwise,
      .lower = lower_as("stablehlo.convert"),
  };
}

Primitive bitcast_primitive() {
  return {
      .kind = OpKind::selection,
      .cost = kFree,
      .shape =
          [](const ShapeCall& call) {
            Types results = change_dtype(call);
            call.require(itemsize(results[0].dtype) == itemsize(call.operands[0].dtype));
            return results;
          },
      .jvp = zero_derivative,
      .transpose = not_linear,
      .batch = batch_elementwise,
      .lower = lower_as("stablehlo.bitcast_convert"),
  };
}

Primitive stop_gradient_primitive() {
  return {
      .kind = OpKind::selection,
      .cost = kFree,
      .shape = same_types(1, is_any),
      .jvp = zero_derivative,
      .transpose = not_linear,
      .batch = batch_elementwise,
      .lower = [](const LowerCall& call) { return call.operands; },
  };
}

}  // namespace systole::detail::ir
