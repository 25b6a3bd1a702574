// The effects. They have no results, and passes/record_watches.hpp says how they reach the host.
#include "primitives/primitive.hpp"

namespace systole::detail::ir {
namespace {

Primitive effect(Rule<Types, ShapeCall> shape, Rule<Batch, BatchCall> batch) {
  return {
      .kind = OpKind::effect,
      .cost = kHeavy,
      .shape = std::move(shape),
      .jvp =
          [](const JvpCall& call) {
            return Dual{call.primal_builder.apply(call.operation, call.primals), {}};
          },
      .transpose = not_linear,
      .batch = std::move(batch),
      .lower = [](const LowerCall&) -> Symbols {
        bug("an effect was neither recorded nor removed");
      },
  };
}

}  // namespace

// Shows its operands to the host.
Primitive watch_primitive() {
  return effect([](const ShapeCall&) { return Types{}; }, batch_by_loop);
}

// Its operand holds codes, which are 0, or positive for a failure. When the program has run, the
// host is shown the largest failure of the first check that had any, and throws. So to run a check
// twice on the same codes changes nothing, and idle members of a batch can repeat the work of an
// active one.
Primitive check_primitive() {
  return effect(
      [](const ShapeCall& call) {
        call.require(call.operands.size() == 1 && call.operands[0].dtype == i32);
        return Types{};
      },
      [](const BatchCall& call) {
        return Batch{call.builder.apply(call.operation, call.operands), {}};
      });
}

}  // namespace systole::detail::ir
