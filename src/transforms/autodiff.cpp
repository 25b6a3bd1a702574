#include "systole/autodiff.hpp"

#include "array/apply.hpp"
#include "array/structure.hpp"
#include "primitives/interpret.hpp"
#include "primitives/ops.hpp"
#include "systole/creation.hpp"
#include "transforms/derivative.hpp"

namespace systole::detail {

struct Derivative {
  /// (residuals, tangents of the inputs) -> tangents of the `wanted` results
  ir::Region linear;
  Arrays residuals;
  ir::Mask wanted;
  Flat result;
};

namespace {

std::pair<Arrays, Derivative> linearize_traced(std::string_view operation, const Traced& traced,
                                               const Arrays& inputs, const ir::Mask& wanted) {
  const ir::Linearization parts = ir::linearize(*traced.graph, own_parameters(traced), wanted);
  const Arrays out = apply_many(operation, ir::join(traced.captured, inputs),
                                [&](ir::Builder& builder, const ir::Values& v) {
                                  return builder.inline_graph(*parts.primal, v);
                                });
  return {ir::take(out, wanted.size()),
          {parts.linear, ir::drop(out, wanted.size()), wanted, traced.result}};
}

/// From the cotangents of the wanted results to those of the inputs.
Arrays transpose(std::string_view operation, const Derivative& derivative, const Arrays& cotangents,
                 bool may_be_zero) {
  const std::size_t known = derivative.residuals.size();
  const ir::Types inputs = ir::drop(derivative.linear->parameter_types(), known);
  return apply_many(operation, ir::join(derivative.residuals, cotangents),
                    [&](ir::Builder& builder, const ir::Values& v) {
                      const ir::Values seeds = ir::drop(v, known);
                      const ir::Values out =
                          ir::transpose(*derivative.linear,
                                        ir::join(ir::take(v, known), ir::Values(inputs.size())),
                                        may_be_zero ? ir::map(seeds, ir::as_seed) : seeds, builder);
                      return ir::or_zeros(builder, ir::drop(out, known), inputs);
                    });
}

}  // namespace

void require_inexact(std::string_view operation, std::string_view tree, const Flat& flat) {
  require_usable(operation, tree, flat);
  if (flat.leaves.empty()) {
    fail("{}: {} holds no array to differentiate by; wrap a number in systole::array", operation,
         tree);
  }
  for (std::size_t i = 0; i < flat.leaves.size(); ++i) {
    if (ir::is_inexact(flat.leaves[i].dtype())) continue;
    fail(
        "{}: {} is {}, and only floats have derivatives; convert it with astype, or capture it in "
        "a lambda",
        operation, describe(tree, paths(flat)[i]), type_of(flat.leaves[i]));
  }
}

Traced trace_to_differentiate(std::string_view operation, const Flat& arguments, FlatFunction f) {
  return trace(operation, types_of(arguments), f, {.derivatives = 1});
}

Arrays value_and_grad(const Flat& arguments, std::initializer_list<std::size_t> positions,
                      FlatFunction f) {
  const std::size_t* position = positions.begin();
  for (const Flat& argument : children(arguments))
    require_inexact("grad", fmt::format("argument {}", *position++), argument);
  const Traced traced = trace_to_differentiate("grad", arguments, f);
  const ir::Type& value = type_of(traced.result.leaves.at(0));
  if (value.rank() != 0 || !ir::is_float(value.dtype)) {
    fail(
        "grad: the function must return a float scalar, got {}; reduce it with sum or mean, or use "
        "vjp",
        value);
  }
  ir::Mask wanted(traced.result.leaves.size());
  wanted[0] = true;
  const auto [results, derivative] = linearize_traced("grad", traced, arguments.leaves, wanted);
  return ir::join(results, transpose("grad", derivative, {ones({}, value.dtype)}, false));
}

Arrays jvp(const Flat& primals, const Flat& tangents, FlatFunction f) {
  require_inexact("jvp", "the argument", primals);
  require_usable("jvp", "the tangent", tangents);
  if (const auto found = difference(primals, tangents, Compare::types)) {
    fail("jvp: {} is {}, but its tangent is {}", describe("the argument", found->path),
         found->first, found->second);
  }
  const Traced traced = trace_to_differentiate("jvp", primals, f);
  const std::size_t inputs = traced.graph->parameters.size();
  return apply_many(
      "jvp", ir::join(traced.captured, primals.leaves, tangents.leaves),
      [&](ir::Builder& builder, const ir::Values& v) {
        const ir::Dual in{ir::take(v, inputs), ir::join(ir::Values(traced.captured.size()),
                                                        ir::map(ir::drop(v, inputs), ir::as_seed))};
        const ir::Dual out = ir::jvp(*traced.graph, in, builder, builder);
        return ir::join(out.primals,
                        ir::or_zeros(builder, out.tangents, traced.graph->result_types()));
      });
}

std::pair<Arrays, std::shared_ptr<const Derivative>> linearize(const Flat& primals,
                                                               FlatFunction f) {
  require_inexact("vjp", "the argument", primals);
  const Traced traced = trace_to_differentiate("vjp", primals, f);
  const ir::Mask wanted =
      ir::map(traced.result.leaves, [](const Array& leaf) { return ir::is_inexact(leaf.dtype()); });
  auto [results, derivative] = linearize_traced("vjp", traced, primals.leaves, wanted);
  return {std::move(results), std::make_shared<const Derivative>(std::move(derivative))};
}

Arrays pull_back(const Derivative& derivative, const Flat& cotangents) {
  require_usable("vjp", "the cotangent", cotangents);
  if (const auto found = difference(derivative.result, cotangents, Compare::types)) {
    fail("vjp: {} is {}, but its cotangent is {}", describe("the result", found->path),
         found->first, found->second);
  }
  return transpose("vjp", derivative, ir::pick(cotangents.leaves, derivative.wanted), true);
}

}  // namespace systole::detail
