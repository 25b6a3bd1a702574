// A call of its one region, which XLA's CPU compiler makes into one function. Only the last pass
// adds it, so it is never transformed. See passes/outline_loops.hpp.
#include "primitives/primitive.hpp"

namespace systole::detail::ir {

Primitive outline_primitive() {
  return {
      .shape =
          [](const ShapeCall& call) {
            const Graph& body = *call.operation.regions.at(0);
            call.require(call.operands == body.parameter_types());
            return body.result_types();
          },
      .jvp = [](const JvpCall&) -> Dual { bug("an outlined loop was differentiated"); },
      .transpose = not_linear,
      .batch = [](const BatchCall&) -> Batch { bug("an outlined loop was batched"); },
      .lower =
          [](const LowerCall& call) {
            return call.emitter.call(
                *call.operation.regions[0], call.operands,
                R"(mhlo.frontend_attributes = {inlineable = "false", xla_cpu_small_call = "true"})");
          },
  };
}

}  // namespace systole::detail::ir
