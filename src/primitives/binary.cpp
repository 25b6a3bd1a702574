#include <array>
#include <cmath>

#include "primitives/elementwise.hpp"

namespace systole::detail::ir {
namespace {

/// The share of one operand's tangent `d` in the tangent of z = f(x, y).
using Partial = Value (*)(Value x, Value y, Value z, Value d);

auto partials(Partial by_x, Partial by_y) {
  return [=](const JvpCall& call) -> Dual {
    const Value z = call.primal();
    const auto share = [&](Partial partial, Value d) {
      return d ? partial(call.primals[0], call.primals[1], z, d) : Value{};
    };
    const Value from_x = share(by_x, call.tangents[0]);
    return {{z}, {accumulate(from_x, share(by_y, call.tangents[1]))}};
  };
}

Value no_share(Value /*x*/, Value /*y*/, Value /*z*/, Value /*d*/) { return {}; }
Value unchanged(Value /*x*/, Value /*y*/, Value /*z*/, Value d) { return d; }

/// A factor with no tangent is a constant, so its zeros are exact.
Dual product_jvp(const JvpCall& call) {
  const Value x = call.primals[0], y = call.primals[1];
  const Value dx = call.tangents[0], dy = call.tangents[1];
  const Value z = call.primal();
  if (!dx || !dy) return {{z}, {dx ? scale(dx, y) : scale(dy, x)}};
  const Value from_x = call.on_tangents({dx, y})[0];
  return {{z}, {from_x + x * dy}};
}

Values transpose_product(const TransposeCall& call) {
  if (call.operands[0]) return {{}, call.cotangents[0] * call.operands[0]};
  return {binary(call.operation.op, call.cotangents[0], call.operands[1]), {}};
}

/// The steps of a rule may leave the range of f16 though its result does not.
Value widened(Value x) { return x && x.dtype() == f16 ? convert(x, f32) : x; }

/// The division comes last, since z / y alone may underflow.
Dual quotient_jvp(const JvpCall& call) {
  const Value z = call.primal();
  if (!call.tangents[1]) return {{z}, {call.tangents[0] / call.primals[1]}};
  const Value y = widened(call.primals[1]);
  const Value ratio = z.dtype() == f16 ? widened(call.primals[0]) / y : z;
  const Value dy = widened(call.tangents[1]);
  const Value from_y = -(dy * ratio);
  return {{z}, {convert(accumulate(widened(call.tangents[0]), from_y) / y, z.dtype())}};
}

/// y x^(y - 1). Where y - 1 is rounded, a large logarithm of x would magnify that.
Value power_slope(Value x, Value y, Value z) {
  const Value base = widened(x), exponent = widened(y), lower = exponent - 1;
  const Value by_power = scale(binary(Op::power, base, lower), exponent);
  const Value by_quotient = exponent * widened(z) / base;
  const Value is_better =
      ~equal(lower + 1, exponent) & ~is_zero(z) & is_zero(by_quotient - by_quotient);
  return convert(select(is_better, by_quotient, by_power), x.dtype());
}

/// 1 where `own` alone gave the result, and 1/2 at a tie.
Value winning_share(Value own, Value other, Value result) {
  const Value share = select(equal(other, result), full_like(own, 0.5), full_like(own, 1));
  return select(equal(own, result), share, full_like(own, 0));
}

Primitive of_floats(std::string_view name, Partial by_x, Partial by_y) {
  return {OpKind::function, kExpensive,        same_types(2, is_float), partials(by_x, by_y),
          not_linear,       batch_elementwise, lower_as(name)};
}

/// a / (a^2 + b^2), without overflow.
Value over_squared_norm(Value a, Value b) {
  const Value size = unary(Op::stop_gradient, maximum(unary(Op::abs, a), unary(Op::abs, b)));
  const Value p = a / size;
  const Value q = b / size;
  return p / (size * (p * p + q * q));
}

/// x / length, or 0 at the origin. Both partials share one division, whose result must be normal.
Value direction(Value x, Value length) {
  const Value one = full_like(x, 1);
  const Value shrink = select(less(one, length), full_like(x, 0.25), one);
  return scale(1 / (length * shrink), x * shrink);
}

// Scaled by a power of two, so that the squares cannot overflow, and nothing is divided.
Value length_of(Value x, Value y) {
  const DType dtype = x.dtype();
  const double bias = dtype == f64 ? 1023 : 127;
  const int mantissa = dtype == f64 ? 52 : 23;
  const Value a = unary(Op::abs, x), b = unary(Op::abs, y);
  const auto bits = [&](Value size) { return bitcast(size, dtype == f64 ? i64 : i32); };
  const Value exponent = maximum(bits(a), bits(b)) >> mantissa;
  const Value field =
      minimum(maximum(exponent, full_like(exponent, 1)), full_like(exponent, 2 * bias - 1));
  const Value inverse = bitcast((2 * bias - field) << mantissa, dtype);
  const Value p = a * inverse, q = b * inverse;
  const Value length = bitcast(field << mantissa, dtype) * unary(Op::sqrt, p * p + q * q);
  const Value infinity = full_like(x, HUGE_VAL);
  return select(equal(a, infinity) | equal(b, infinity), infinity, length);
}

// XLA's series holds only from about -4 upwards. Further down, the terms for the poles between x
// and 0 are those between the mirror images.
Symbols lower_polygamma(const LowerCall& call) {
  const auto is_mirrored = [](Value x) { return less(x, full_like(x, -1)); };
  const Symbols points = call.expand([&](Builder&, const Values& v) {
    const Value mirrored = is_mirrored(v[1]);
    const Value one = full_like(v[1], 1);
    const Value near = select(mirrored, v[1] - unary(Op::floor, v[1]), v[1]);
    return Values{near, select(mirrored, 1 - near, one), select(mirrored, 1 - v[1], one)};
  });
  const Symbols series = map(points, [&](const Symbol& at) {
    return call.emitter.emit("chlo.polygamma", {call.operands[0], at}, call.results, "", {})[0];
  });
  const Region joined = make_region(Types(5, call.results[0]), [&](Builder&, const Values& v) {
    const Value between = v[3] - v[4];
    const Value is_even = is_zero(binary(Op::remainder, v[0], full_like(v[0], 2)));
    return Values{select(is_mirrored(v[1]), v[2] + select(is_even, -between, between), v[2])};
  });
  return call.emitter.emit(*joined, join(call.operands, series));
}

Primitive extremum(std::string_view name) {
  return {
      .kind = OpKind::selection,
      .cost = kCheap,
      .shape = same_types(2, is_real),
      .jvp = partials(
          [](Value x, Value y, Value z, Value dx) { return scale(dx, winning_share(x, y, z)); },
          [](Value x, Value y, Value z, Value dy) { return scale(dy, winning_share(y, x, z)); }),
      .transpose = not_linear,
      .batch = batch_elementwise,
      .lower = lower_as(name),
  };
}

}  // namespace

Primitive add_primitive() {
  return {
      .kind = OpKind::arithmetic,
      .cost = kCheap,
      .shape = same_types(2, is_number),
      .jvp = partials(unchanged, unchanged),
      .transpose = [](const TransposeCall& call) { return Values(2, call.cotangents[0]); },
      .batch = batch_elementwise,
      .lower = lower_as("stablehlo.add"),
  };
}

Primitive subtract_primitive() {
  return {
      .kind = OpKind::arithmetic,
      .cost = kCheap,
      .shape = same_types(2, is_number),
      .jvp = partials(unchanged, [](Value, Value, Value, Value dy) { return -dy; }),
      .transpose =
          [](const TransposeCall& call) { return Values{call.cotangents[0], -call.cotangents[0]}; },
      .batch = batch_elementwise,
      .lower = lower_as("stablehlo.subtract"),
  };
}

Primitive multiply_primitive() {
  return {
      .kind = OpKind::arithmetic,
      .cost = kCheap,
      .shape = same_types(2, is_number),
      .jvp = product_jvp,
      .transpose = transpose_product,
      .batch = batch_elementwise,
      .lower = lower_as("stablehlo.multiply"),
  };
}

// The product that is zero where its second factor is, even if the first is NaN. It is a primitive
// because the `select` that computes it would have the wrong derivative at zero.
Primitive scale_primitive() {
  return {
      .kind = OpKind::arithmetic,
      .cost = 3,
      .shape = same_types(2, is_inexact),
      .jvp = product_jvp,
      .transpose = transpose_product,
      .batch = batch_elementwise,
      .lower =
          [](const LowerCall& call) {
            return call.expand([](Builder&, const Values& v) {
              return Values{select(is_zero(v[1]), full_like(v[0], 0), v[0] * v[1])};
            });
          },
  };
}

// Integers round towards zero.
Primitive divide_primitive() {
  return {
      .kind = OpKind::arithmetic,
      .cost = kExpensive,
      .shape = same_types(2, is_number),
      .jvp = quotient_jvp,
      .transpose =
          [](const TransposeCall& call) {
            return Values{call.cotangents[0] / call.operands[1], {}};
          },
      .batch = batch_elementwise,
      .lower = lower_as("stablehlo.divide"),
  };
}

// C's remainder: the result has the sign of the dividend.
Primitive remainder_primitive() {
  return {
      .kind = OpKind::discrete,
      .cost = kExpensive,
      .shape = same_types(2, is_number),
      .jvp = partials(unchanged, [](Value x, Value y, Value z,
                                    Value dy) { return dy * unary(Op::floor, (z - x) / y + 0.5); }),
      .transpose = not_linear,
      .batch = batch_elementwise,
      .lower = lower_as("stablehlo.remainder"),
  };
}

Primitive power_primitive() {
  return {
      .kind = OpKind::function,
      .cost = kExpensive,
      .shape = same_types(2, is_number),
      .jvp = partials(
          [](Value x, Value y, Value z, Value dx) { return dx * power_slope(x, y, z); },
          [](Value x, Value, Value z, Value dy) { return dy * scale(unary(Op::log, x), z); }),
      .transpose = not_linear,
      .batch = batch_elementwise,
      .lower = lower_as("stablehlo.power"),
  };
}

Primitive atan2_primitive() {
  return of_floats(
      "stablehlo.atan2",
      [](Value x, Value y, Value, Value dx) { return dx * over_squared_norm(y, x); },
      [](Value x, Value y, Value, Value dy) { return dy * -over_squared_norm(x, y); });
}

// Of f32 or f64. At the origin its slopes are zero.
Primitive hypot_primitive() {
  return {
      OpKind::function,
      12,
      same_types(2, is_float),
      partials([](Value x, Value, Value z, Value dx) { return dx * direction(x, z); },
               [](Value, Value y, Value z, Value dy) { return dy * direction(y, z); }),
      not_linear,
      batch_elementwise,
      [](const LowerCall& call) {
        return call.expand([](Builder&, const Values& v) { return Values{length_of(v[0], v[1])}; });
      }};
}

Primitive next_after_primitive() { return of_floats("chlo.next_after", unchanged, no_share); }

// The first operand is the order, a whole number from 1.
Primitive polygamma_primitive() {
  const Partial by_x = [](Value n, Value x, Value, Value dx) {
    return dx * binary(Op::polygamma, n + 1, x);
  };
  return {OpKind::function, kExpensive,        same_types(2, is_float), partials(no_share, by_x),
          not_linear,       batch_elementwise, lower_polygamma};
}

Primitive maximum_primitive() { return extremum("stablehlo.maximum"); }
Primitive minimum_primitive() { return extremum("stablehlo.minimum"); }

Primitive bit_and_primitive() { return flat("stablehlo.and", 2, has_bits); }
Primitive bit_or_primitive() { return flat("stablehlo.or", 2, has_bits); }
Primitive bit_xor_primitive() { return flat("stablehlo.xor", 2, has_bits); }
Primitive shift_left_primitive() { return flat("stablehlo.shift_left", 2, is_integer); }

Primitive shift_right_primitive() {
  Primitive record = flat("stablehlo.shift_right_logical", 2, is_integer);
  record.lower = [logical = record.lower](const LowerCall& call) {
    return is_signed(call.results[0].dtype) ? call.as("stablehlo.shift_right_arithmetic")
                                            : logical(call);
  };
  return record;
}

Primitive compare_primitive() {
  return {
      .kind = OpKind::discrete,
      .cost = kCheap,
      .shape =
          [](const ShapeCall& call) {
            return Types{{boolean, same_types(2, is_any)(call)[0].shape}};
          },
      .jvp = zero_derivative,
      .transpose = not_linear,
      .batch = batch_elementwise,
      .lower =
          [](const LowerCall& call) {
            constexpr std::array kDirections{"EQ", "NE", "LT", "LE", "GT", "GE"};
            const auto index = static_cast<std::size_t>(call.operation.get<Comparison>());
            // Without a type, XLA folds signed constants as if they were unsigned.
            const DType dtype = call.operands[0].type.dtype;
            const char* type = is_inexact(dtype)  ? "FLOAT"
                               : is_signed(dtype) ? "SIGNED"
                                                  : "UNSIGNED";
            return call.as(
                "stablehlo.compare",
                fmt::format("comparison_direction = #stablehlo<comparison_direction {}>, "
                            "compare_type = #stablehlo<comparison_type {}>",
                            kDirections.at(index), type));
          },
  };
}

Primitive select_primitive() {
  return {
      .kind = OpKind::selection,
      .cost = kCheap,
      .shape = [](const ShapeCall& call) -> Types {
        call.require_arity(3);
        const Type& type = call.operands[1];
        call.require(call.operands[0] == Type{boolean, type.shape} && call.operands[2] == type);
        return {type};
      },
      .jvp = [](const JvpCall& call) -> Dual {
        const Values tangents{call.primals[0], call.dense_tangent(1), call.dense_tangent(2)};
        return {{call.primal()}, call.on_tangents(tangents)};
      },
      .transpose = [](const TransposeCall& call) -> Values {
        const Value predicate = call.operands[0];
        const Value cotangent = call.cotangents[0];
        const Value zero = full_like(cotangent, 0);
        const bool plain = call.operation.get<Selection>() == Selection::plain;
        const Selection why = plain ? Selection::plain : Selection::masking;
        return {
            {}, select(predicate, cotangent, zero, why), select(predicate, zero, cotangent, why)};
      },
      .batch = batch_elementwise,
      .lower = lower_as("stablehlo.select"),
  };
}

}  // namespace systole::detail::ir
