// A rule is traced at once, while what it captures is alive, but only if a derivative is coming.
// It is traced for one derivative fewer, so a rule may call the function that it belongs to.
#include "systole/custom.hpp"

#include "array/apply.hpp"
#include "array/structure.hpp"
#include "array/trace.hpp"
#include "systole/creation.hpp"
#include "transforms/siblings.hpp"

namespace systole::detail {
namespace {

/// A rule's result, which must have an array for each of `like`. `tree` is what that is called.
Flat completed(std::string_view name, Flat result, const Flat& like, std::string_view tree) {
  if (result.leaves.size() != like.leaves.size()) {
    fail("{}: the rule must return {} arrays, one for each of {}, got {}", name, like.leaves.size(),
         tree, result.leaves.size());
  }
  for (std::size_t i = 0; i < like.leaves.size(); ++i) {
    const ir::Type& wanted = type_of(like.leaves[i]);
    Array& leaf = result.leaves[i];
    if (!Access::cell(leaf) || !ir::is_inexact(wanted.dtype))
      leaf = zeros(wanted.shape, wanted.dtype);
    if (type_of(leaf) != wanted) {
      fail("{}: {} is {}, but the rule returns {} for it", name, describe(tree, paths(like)[i]),
           wanted, type_of(leaf));
    }
  }
  return result;
}

Arrays with_rule(std::string_view name, ir::Op op, const Flat& arguments, FlatFunction f,
                 FlatFunction rule) {
  require_usable_arguments(name, arguments);
  if (trace_options().derivatives == 0) return f(arguments.leaves).leaves;
  const bool forward = op == ir::Op::custom_jvp;
  const ir::Types inputs = types_of(arguments);
  const Traced function = trace(name, inputs, f);
  const ir::Types outputs = function.graph->result_types();
  Traced derivative =
      trace(name, ir::join(inputs, outputs, forward ? inputs : outputs),
            [&](const Arrays& leaves) {
              return forward ? completed(name, rule(leaves), function.result, "the result")
                             : completed(name, rule(leaves), arguments, "the argument list");
            },
            {.derivatives = -1});
  derivative.graph = ir::with_operations(
      *derivative.graph, [](ir::Operation& each) { each.source.derivative = true; });

  const Siblings both({function, derivative});
  return apply_operation(name, {op, ir::Custom{both.captured.size()}, both.regions},
                         ir::join(both.captured, arguments.leaves));
}

}  // namespace

Arrays custom_jvp(const Flat& arguments, FlatFunction f, FlatFunction rule) {
  return with_rule("custom_jvp", ir::Op::custom_jvp, arguments, f, rule);
}

Arrays custom_vjp(const Flat& arguments, FlatFunction f, FlatFunction rule) {
  return with_rule("custom_vjp", ir::Op::custom_vjp, arguments, f, rule);
}

Arrays checkpoint(const Flat& arguments, FlatFunction f) {
  require_usable_arguments("checkpoint", arguments);
  if (trace_options().derivatives == 0) return f(arguments.leaves).leaves;
  const Traced traced = trace("checkpoint", types_of(arguments), f);
  return apply_operation("checkpoint", {ir::Op::checkpoint, ir::Checkpoint{}, {traced.graph}},
                         ir::join(traced.captured, arguments.leaves));
}

}  // namespace systole::detail
