// A function with a derivative of the user's own. The regions are
//   function         (captured, arguments)                       -> results
//   custom_jvp rule  (captured, arguments, results, tangents)    -> tangents of the results
//   custom_vjp rule  (captured, arguments, results, cotangents)  -> cotangents of the arguments
// Each rule serves the other mode by being transposed. A rule says nothing of what the function
// captured, so that part of the derivative comes from the function itself.
#include "primitives/interpret.hpp"
#include "primitives/linear_rule.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::ir {
namespace {

const Graph& function(const Operation& operation) { return *operation.regions.at(0); }
const Graph& rule(const Operation& operation) { return *operation.regions.at(1); }

Mask inexact(const Types& types) {
  return map(types, [](const Type& type) { return is_inexact(type.dtype); });
}

/// The function's own tangents.
Values by_definition(const JvpCall& call, const Values& tangents) {
  return jvp(*without_effects(function(call.operation)), {call.primals, tangents},
             call.primal_builder, call.tangent_builder)
      .tangents;
}

/// From (operands, results) and the arguments' tangents, to the tangents of the inexact results.
using UseRule = Values (*)(const JvpCall& call, const Values& known, const Values& tangents);

Values use_jvp_rule(const JvpCall& call, const Values& known, const Values& tangents) {
  const Graph& graph = rule(call.operation);
  const Mask wanted = inexact(graph.result_types());
  Builder& builder = call.tangent_builder;
  if (!call.split()) {
    return pick(builder.inline_graph(
                    graph, or_zeros(builder, join(known, tangents), graph.parameter_types())),
                wanted);
  }
  const auto parts = as_linear(graph, known, present(tangents), wanted, call.primal_builder);
  if (!parts) {
    fail(
        "custom_jvp: reverse mode needs a rule that is linear in the tangents, with no while_loop "
        "over them; mend the rule, or use custom_vjp");
  }
  return builder.inline_graph(*parts->linear,
                              join(parts->residuals, pick(tangents, present(tangents))));
}

/// Such a function in a custom_vjp has a rule for each mode.
bool is_one_custom_jvp(const Graph& graph) {
  return !graph.instructions.empty() && graph.instructions.back().operation.op == Op::custom_jvp &&
         graph.instructions.back().results == graph.results;
}

Values use_vjp_rule(const JvpCall& call, const Values& known, const Values& tangents) {
  const Graph& graph = rule(call.operation);
  const Types results = function(call.operation).result_types();
  const Mask wanted = inexact(results);
  const Mask perturbed = present(tangents);
  if (call.split()) {
    return call.by_transpose(
        pick(results, wanted), known, pick(tangents, perturbed),
        [&](Builder& builder, const Values& v) {
          const Values cotangents =
              or_zeros(builder, spread(drop(v, known.size()), wanted), results);
          return pick(builder.inline_graph(graph, join(take(v, known.size()), cotangents)),
                      perturbed);
        });
  }
  Builder& builder = call.primal_builder;
  const Graph& definition = function(call.operation);
  Values out(count(wanted));
  if (is_rehearsal()) {
    // All that is asked is which results have tangents.
  } else if (is_one_custom_jvp(definition)) {
    out = pick(by_definition(call, join(Values(call.operation.get<Custom>().captured), tangents)),
               wanted);
  } else if (const auto parts = as_linear(graph, known, wanted, perturbed, builder)) {
    out = drop(transpose(*parts->linear, join(parts->residuals, Values(count(wanted))),
                         pick(tangents, perturbed), builder),
               parts->residuals.size());
  } else {
    out = tangents_by_rows(graph, known, wanted, tangents, builder);
  }
  // Never null, because in reverse mode every result has a tangent.
  return or_zeros(builder, out, pick(results, wanted));
}

Dual custom_derivative(const JvpCall& call, UseRule use_rule) {
  const std::size_t captured = call.operation.get<Custom>().captured;
  const Values results = call.primal_builder.apply(call.operation, call.primals);
  const Values of_arguments = drop(call.tangents, captured);
  Values tangents(results.size());
  if (count(present(of_arguments)) > 0) {
    tangents = spread(use_rule(call, join(call.primals, results), of_arguments),
                      inexact(types_of(results)));
  }
  if (const Values others = take(call.tangents, captured); count(present(others)) > 0) {
    const Values more = by_definition(call, join(others, Values(of_arguments.size())));
    for (std::size_t i = 0; i < more.size(); ++i) tangents[i] = accumulate(tangents[i], more[i]);
  }
  return {results, tangents};
}

Batch apply_batched(const BatchCall& call, const Mask& wanted, const Region& batched_rule) {
  const Region batched = batch_region(function(call.operation), call.mapped, wanted, call.size);
  return {
      call.builder.apply({call.operation.op, call.operation.attributes, {batched, batched_rule}},
                         call.operands),
      wanted};
}

// A tangent is mapped just if its primal is.
Batch batch_jvp_rule(const BatchCall& call) {
  const Graph& graph = rule(call.operation);
  const Mask tangents = drop(call.mapped, call.operation.get<Custom>().captured);
  Mask wanted = mapped_results(function(call.operation), call.mapped);
  while (true) {
    const Mask parameters = join(call.mapped, wanted, tangents);
    const Mask more = either(wanted, mapped_results(graph, parameters));
    if (more == wanted)
      return apply_batched(call, wanted, batch_region(graph, parameters, wanted, call.size));
    wanted = more;
  }
}

// Each member has cotangents of its own, and an argument that they share gets their sum.
Batch batch_vjp_rule(const BatchCall& call) {
  const Graph& graph = rule(call.operation);
  const Mask arguments = drop(call.mapped, call.operation.get<Custom>().captured);
  const Mask all(function(call.operation).results.size(), true);
  const Region each =
      batch_region(graph, join(call.mapped, all, all), Mask(arguments.size(), true), call.size);
  return apply_batched(
      call, all, make_region(each->parameter_types(), [&](Builder& builder, const Values& v) {
        Values out = builder.inline_graph(*each, v);
        for (std::size_t i = 0; i < out.size(); ++i) {
          if (arguments[i]) continue;
          out[i] = is_inexact(out[i].dtype()) ? sum(out[i], {0})
                                              : zeros(builder, unstacked(out[i].type()));
        }
        return out;
      }));
}

Primitive custom(UseRule use_rule, Rule<Batch, BatchCall> batch_rule) {
  return {
      .kind = OpKind::control,
      .cost = kHeavy,
      .shape =
          [](const ShapeCall& call) {
            Types results = function(call.operation).result_types();
            const Types arguments = drop(call.operands, call.operation.get<Custom>().captured);
            const bool forward = call.operation.op == Op::custom_jvp;
            const Graph& graph = rule(call.operation);
            call.require(call.operands == function(call.operation).parameter_types() &&
                         graph.parameter_types() ==
                             join(call.operands, results, forward ? arguments : results) &&
                         graph.result_types() == (forward ? results : arguments));
            return results;
          },
      .jvp = [=](const JvpCall& call) { return custom_derivative(call, use_rule); },
      .transpose = not_linear,
      .batch = std::move(batch_rule),
      .lower =
          [](const LowerCall& call) {
            return call.emitter.emit(function(call.operation), call.operands);
          },
  };
}

}  // namespace

Primitive custom_jvp_primitive() { return custom(use_jvp_rule, batch_jvp_rule); }
Primitive custom_vjp_primitive() { return custom(use_vjp_rule, batch_vjp_rule); }

}  // namespace systole::detail::ir
