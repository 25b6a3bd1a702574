// How `relu` and its derivative look in a graph.
#pragma once

#include <cmath>

#include "passes/hiding.hpp"

namespace systole::detail::cpu {

/// Whether it is `y <= 0`, which is the same for `relu(y)`.
inline bool tests_sign(const passes::Uses& uses, const ir::Instruction* each, ir::Id y) {
  return each != nullptr && each->operation.op == ir::Op::compare &&
         each->operation.get<ir::Comparison>() == ir::Comparison::le && each->operands[0] == y &&
         passes::uniform_value(uses, each->operands[1]) == 0.0;
}

/// Whether it is its last operand, but zero where `y <= 0`.
inline bool passes_where_positive(const passes::Uses& uses, const ir::Instruction* each, ir::Id y) {
  if (each == nullptr || each->operation.op != ir::Op::select) return false;
  const std::optional<double> otherwise = passes::uniform_value(uses, each->operands[1]);
  return otherwise && *otherwise == 0 && !std::signbit(*otherwise) &&
         tests_sign(uses, uses.producer(each->operands[0]), y);
}

inline bool is_rectifier(const passes::Uses& uses, const ir::Instruction& each) {
  return each.operation.op == ir::Op::select &&
         passes_where_positive(uses, &each, each.operands[2]);
}

inline ir::Value is_not_positive(ir::Value y) {
  return ir::compare(ir::Comparison::le, y, ir::full_like(y, 0));
}

}  // namespace systole::detail::cpu
