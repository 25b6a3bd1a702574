// What the elementwise families share.
#pragma once

#include "primitives/ops.hpp"
#include "primitives/primitive.hpp"

namespace systole::detail::ir {

/// The dtypes that a primitive accepts.
using Domain = bool (*)(DType);
constexpr bool is_any(DType /*dtype*/) { return true; }
constexpr bool is_number(DType dtype) { return dtype != boolean; }
constexpr bool has_sign(DType dtype) { return is_float(dtype) || is_signed(dtype); }
constexpr bool has_bits(DType dtype) { return !is_inexact(dtype); }
constexpr bool is_real(DType dtype) { return !is_complex(dtype); }

/// Operands and result all have one type.
inline auto same_types(std::size_t arity, Domain domain) {
  return [=](const ShapeCall& call) -> Types {
    call.require_arity(arity);
    for (const Type& operand : call.operands) {
      call.require(operand == call.operands[0] && domain(operand.dtype));
    }
    return {call.operands[0]};
  };
}

inline auto lower_as(std::string_view name) {
  return [=](const LowerCall& call) { return call.as(name); };
}

/// `tangent(x, y, dx)` is the tangent of y = f(x).
inline Primitive elementwise(std::string_view name, Domain domain,
                             Value (*tangent)(Value x, Value y, Value dx),
                             OpKind kind = OpKind::function, int cost = kExpensive) {
  return {
      .kind = kind,
      .cost = cost,
      .shape = same_types(1, domain),
      .jvp = [=](const JvpCall& call) -> Dual {
        const Value y = call.primal();
        return {{y}, {tangent(call.primals[0], y, call.tangents[0])}};
      },
      .transpose = not_linear,
      .batch = batch_elementwise,
      .lower = lower_as(name),
  };
}

/// An elementwise primitive that is piecewise constant, or takes no floats.
inline Primitive flat(std::string_view name, std::size_t arity, Domain domain) {
  return {OpKind::discrete,  kCheap,        same_types(arity, domain), zero_derivative, not_linear,
          batch_elementwise, lower_as(name)};
}

}  // namespace systole::detail::ir
