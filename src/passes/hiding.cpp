#include "passes/hiding.hpp"

namespace systole::detail::passes {

using namespace ir;

bool passes_elements_on(const Graph& graph, const Instruction& instruction) {
  const auto& [operation, operands, results] = instruction;
  if (operation.op == Op::convert)
    return real_of(graph.types[operands[0]].dtype) == real_of(graph.types[results[0]].dtype);
  const OpKind kind = kind_of(operation.op);
  return kind == OpKind::movement || kind == OpKind::selection || kind == OpKind::update ||
         (kind == OpKind::reduction && operation.op != Op::reduce_sum);
}

std::optional<double> uniform_value(const Uses& uses, Id id) {
  if (const Instruction* repeat = uses.producer(id, Op::broadcast))
    return uniform_value(uses, repeat->operands[0]);
  const Instruction* maker = uses.producer(id, Op::constant);
  if (maker == nullptr) return std::nullopt;
  return real_value(maker->operation.get<Literal>());
}

}  // namespace systole::detail::passes
