#include "array/fuse.hpp"

#include "array/apply.hpp"
#include "array/trace.hpp"
#include "compile/backend.hpp"

namespace systole::detail {

std::optional<Arrays> by_kernel(std::string_view operation, ir::Layer layer, Definition definition,
                                const Arrays& operands, const ir::Dims& settings) {
  const ir::Types types = ir::map(operands, type_of);
  const auto fusion = traced_backend().kernel_for(layer, types, settings);
  if (!fusion) return std::nullopt;
  const Traced traced =
      trace(operation, types, [&](const Arrays& leaves) { return flatten(definition(leaves)); },
            {.bake_literals = true, .backend = &compiler::kPortable});
  return apply_operation(operation, {ir::Op::fused, *fusion, {traced.graph}}, operands);
}

Arrays fuse(std::string_view operation, ir::Layer layer, Definition definition,
            const Arrays& operands, const ir::Dims& settings) {
  auto results = by_kernel(operation, layer, definition, operands, settings);
  return results ? *std::move(results) : definition(operands);
}

}  // namespace systole::detail
