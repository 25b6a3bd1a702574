// Two primitives that take their values from one computation, and their derivatives from another.
#include "primitives/tailored.hpp"

#include "primitives/elementwise.hpp"
#include "primitives/interpret.hpp"

namespace systole::detail::ir {
namespace {

Dual tailored_derivative(const JvpCall& call) {
  const Region fitted = call.operation.get<Tailoring>()->fit(present(call.tangents));
  return jvp(fitted ? *fitted : *call.operation.regions[0], {call.primals, call.tangents},
             call.primal_builder, call.tangent_builder);
}

Batch batch_tailored(const BatchCall& call) {
  const Graph& function = *call.operation.regions[0];
  const Mask all(function.results.size(), true);
  const auto batched = [all, mapped = call.mapped, size = call.size](const Graph& graph) {
    return batch_region(graph, mapped, all, size);
  };
  const auto fit = [batched, single = call.operation.get<Tailoring>()](const Mask& perturbed) {
    const Region fitted = single->fit(perturbed);
    return fitted ? batched(*fitted) : nullptr;
  };
  return {
      call.builder.apply({Op::tailored, std::make_shared<const Tailor>(fit), {batched(function)}},
                         call.operands),
      all};
}

}  // namespace

// A call of its region.
Primitive tailored_primitive() {
  return {
      .kind = OpKind::control,
      .cost = kHeavy,
      .shape =
          [](const ShapeCall& call) {
            call.require(call.operands == call.operation.regions.at(0)->parameter_types());
            return call.operation.regions[0]->result_types();
          },
      .jvp = tailored_derivative,
      .transpose = not_linear,
      .batch = batch_tailored,
      .lower =
          [](const LowerCall& call) {
            return call.emitter.emit(*call.operation.regions[0], call.operands);
          },
  };
}

Primitive with_slope_primitive() {
  return {
      .kind = OpKind::selection,
      .cost = kFree,
      .shape = same_types(2, is_inexact),
      .jvp = [](const JvpCall& call) { return Dual{{call.primal()}, {call.tangents[1]}}; },
      .transpose = not_linear,
      .batch = batch_elementwise,
      .lower = [](const LowerCall& call) { return Symbols{call.operands[0]}; },
  };
}

}  // namespace systole::detail::ir
