#include "cpu/passes/repetitions.hpp"

namespace systole::detail::cpu {
namespace {

using namespace ir;
using namespace passes;

Value applied_to_original(const Rewriting& now, FunctionRef<Value(Value)> function, Id id) {
  const Instruction* repetition = now.producer(id, Op::broadcast);
  if (repetition == nullptr) return function(now.table[id]);
  return append(repetition->operation,
                {applied_to_original(now, function, repetition->operands[0])})[0];
}

}  // namespace

Id repeated_value(const Uses& uses, Id id) {
  while (const Instruction* repetition = uses.producer(id, Op::broadcast))
    id = repetition->operands[0];
  return id;
}

Mask expansions(const Graph& graph) {
  constexpr std::int64_t kMostGrowth = 4;
  Dims read = map(graph.types, [](const Type& type) { return type.size(); });
  Mask expands(read.size());
  for (const auto& [operation, operands, results] : graph.instructions) {
    const OpKind kind = kind_of(operation.op);
    if (kind >= OpKind::update || operation.op == Op::constant) continue;
    const Id id = results[0];
    read[id] = operands.empty() ? 1 : std::ranges::max(Graph::read(read, operands));
    expands[id] = graph.types[id].size() > kMostGrowth * read[id];
  }
  return expands;
}

Replacement before_repeating(const Rewriting& now, const Instruction& instruction,
                             FunctionRef<Value(Value)> function) {
  constexpr std::int64_t kFewestCopies = 16;
  const auto& types = now.graph.types;
  const Id id = instruction.operands[0];
  if (instruction.operands.size() > 1 || types[id].size() == 0 ||
      types[id].size() < kFewestCopies * types[repeated_value(now, id)].size())
    return std::nullopt;
  return Values{applied_to_original(now, function, id)};
}

}  // namespace systole::detail::cpu
