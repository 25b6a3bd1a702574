// The effects. They have no results, and passes/record_watches.hpp says how they reach the host.
#include <cstring>

#include "primitives/primitive.hpp"
#include "primitives/watcher.hpp"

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
std::int32_t code_in(const Literal& scalar) {
  std::int32_t code = 0;
  invariant(scalar.type == Type{i32, {}}, "a code is not an i32 scalar");
  std::memcpy(&code, scalar.bytes.data(), sizeof code);
  return code;
}

Watch thrower(const std::vector<std::string>& failures) {
  const auto show = [failures](const std::vector<Literal>& values) {
    throw Error(failures.at(code_in(values[0]) - 1));
  };
  return std::make_shared<const Watcher>(Watcher{.show = show, .failures = failures});
}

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
