#include "array/fuse.hpp"

#include "array/apply.hpp"
#include "array/trace.hpp"
#include "compile/backend.hpp"
#include "systole/elementwise.hpp"

namespace systole::detail {

std::optional<Arrays> by_kernel(std::string_view operation, ir::Layer layer, Definition definition,
                                const Arrays& operands, const ir::Dims& settings) {
  const auto fusion = traced_backend().kernel_for(layer, ir::map(operands, type_of), settings);
  if (!fusion) return std::nullopt;
  const auto call = [&](const Arrays& inputs) {
    const Traced traced = trace(operation, ir::map(inputs, type_of),
                                [&](const Arrays& leaves) { return flatten(definition(leaves)); },
                                {.bake_literals = true, .backend = &compiler::kPortable});
    return apply_operation(operation, {ir::Op::fused, *fusion, {traced.graph}}, inputs);
  };
  if (!ir::widens_halves(layer)) return call(operands);
  DType common = boolean;
  const Arrays wide = ir::map(operands, [&](const Array& x) {
    if (!ir::is_float(x.dtype())) return x;
    common = result_type(common, x.dtype());
    return astype(x, result_type(x.dtype(), f32));
  });
  return ir::map(call(wide), [&](const Array& y) { return astype(y, common); });
}

Arrays fuse(std::string_view operation, ir::Layer layer, Definition definition,
            const Arrays& operands, const ir::Dims& settings) {
  auto results = by_kernel(operation, layer, definition, operands, settings);
  return results ? *std::move(results) : definition(operands);
}

}  // namespace systole::detail
