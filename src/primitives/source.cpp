// Primitives without operands. Nothing can perturb or batch them.
#include "primitives/primitive.hpp"

namespace systole::detail::ir {
namespace {

Primitive source(Rule<Types, ShapeCall> shape, Rule<Symbols, LowerCall> lower) {
  return {
      .kind = OpKind::source,
      .cost = kFree,
      .shape = std::move(shape),
      .jvp = zero_derivative,
      .transpose = not_linear,
      .batch = [](const BatchCall&) -> Batch { bug("a source has no operand to batch"); },
      .lower = std::move(lower),
  };
}

}  // namespace

Primitive constant_primitive() {
  return source(
      [](const ShapeCall& call) -> Types {
        const auto& literal = call.operation.get<Literal>();
        call.require(call.operands.empty() && literal.bytes.size() == literal.type.bytes());
        return {literal.type};
      },
      [](const LowerCall& call) -> Symbols {
        return {call.emitter.emit(call.operation.get<Literal>())};
      });
}

Primitive iota_primitive() {
  return source(
      [](const ShapeCall& call) -> Types {
        const auto& [type, axis] = call.operation.get<Iota>();
        call.require(call.operands.empty() && type.dtype != boolean &&
                     are_axes({axis}, type.rank()));
        return {type};
      },
      [](const LowerCall& call) {
        return call.as("stablehlo.iota",
                       fmt::format("iota_dimension = {} : i64", call.operation.get<Iota>().axis));
      });
}

}  // namespace systole::detail::ir
