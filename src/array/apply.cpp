#include "array/apply.hpp"

#include "array/backlog.hpp"
#include "array/evaluate.hpp"
#include "array/launch.hpp"
#include "array/trace.hpp"

namespace systole::detail {
namespace {

/// A longer chain is cut by running it. That bounds compile times, and the stack that its
/// destructors need.
constexpr std::size_t kDeepestChain = 1024;

std::size_t deepest(const Cells& cells) {
  std::size_t depth = 0;
  for (const auto& cell : cells) {
    if (const auto node = cell->pending()) depth = std::max(depth, node->depth);
  }
  return depth;
}

Arrays record(std::string_view operation, const Arrays& operands, ir::Body body) {
  bound_backlog();
  const ir::Region graph = ir::make_region(ir::map(operands, type_of), body);
  std::shared_ptr<const ir::Mesh> mesh;
  if (const ir::Mesh* named = compiler::mesh_in(*graph)) mesh = {graph, named};
  for (const Array& operand : operands) {
    const auto own = mesh_of(operand);
    if (mesh == nullptr) mesh = own;
    if (own != nullptr && *own != *mesh)
      compiler::require_same_mesh(
          *mesh, *own, fmt::format("an operand of {} ({})", operation, type_of(operand)));
  }
  // Effects happen now, whether or not a result is ever read.
  if (ir::has_effects(*graph)) return run_graph(graph, buffers_of(operands));
  const std::size_t size = ir::instruction_count(*graph) + 1;
  Cells cells = ir::map(operands, Access::cell);
  if (deepest(cells) + size > kDeepestChain) evaluate(operands);
  const auto node = std::make_shared<Node>(graph, std::move(cells));
  node->mesh = mesh;
  node->size = size;
  node->depth = deepest(node->operands) + size;
  Arrays results = ir::map(node->graph->result_types(), [&](const ir::Type& type) {
    auto cell = std::make_shared<Cell>(type);
    cell->node = node;
    node->results.push_back(cell);
    return Access::wrap(std::move(cell));
  });
  add_to_backlog(node);
  return results;
}

}  // namespace

Arrays apply_many(std::string_view operation, const Arrays& operands, ir::Body body) {
  for (const Array& operand : operands) {
    if (const auto why = why_unusable(operand)) fail("{}: an array {}", operation, *why);
  }
  const ir::Attribution attribution({operation});
  return is_tracing() ? append_to_trace(operands, body) : record(operation, operands, body);
}

Array apply(std::string_view operation, const Arrays& operands,
            FunctionRef<ir::Value(const ir::Values&)> body) {
  return apply_many(operation, operands,
                    [&](ir::Builder&, const ir::Values& v) { return ir::Values{body(v)}; })[0];
}

Arrays apply_operation(std::string_view name, const ir::Operation& operation,
                       const Arrays& operands) {
  return apply_many(name, operands, [&](ir::Builder& builder, const ir::Values& v) {
    return builder.apply(operation, v);
  });
}

Array create(FunctionRef<ir::Value(ir::Builder&)> body) {
  return apply_many("", {}, [&](ir::Builder& builder, const ir::Values&) {
    return ir::Values{body(builder)};
  })[0];
}

}  // namespace systole::detail
