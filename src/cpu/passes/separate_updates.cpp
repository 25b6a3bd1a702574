#include "cpu/passes/separate_updates.hpp"

#include "passes/rewrite.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::cpu {
namespace {

using namespace ir;
using namespace passes;

/// Whether XLA may give the value the memory of another, under a new shape or dtype.
bool is_view(const Rewriting& now, Id id) {
  const Instruction* maker = now.producer(id);
  if (maker == nullptr) return false;
  const Op op = maker->operation.op;
  if (op == Op::stop_gradient) return is_view(now, maker->operands[0]);
  return (op == Op::reshape || op == Op::transpose || op == Op::broadcast || op == Op::bitcast) &&
         now.graph.types[maker->operands[0]].size() == now.graph.types[id].size();
}

}  // namespace

Region separate_updates(const Graph& graph) {
  return rewrite_graph(graph, [](const Rewriting& now, const Instruction& each) -> Replacement {
    if (each.operation.op != Op::scatter || !is_view(now, each.operands[0])) return std::nullopt;
    Values operands = now.operands(each);
    // Several windows are written by a loop or a kernel of their own.
    if (operands[1].type().size() > std::ssize(each.operation.get<Windows>().sizes))
      return std::nullopt;
    for (const std::size_t i : {1, 2}) {
      if (operands[i].type().size() > 0) operands[i] = unary(Op::unfused, operands[i]);
    }
    return now.builder.apply(each.operation, operands);
  });
}

}  // namespace systole::detail::cpu
