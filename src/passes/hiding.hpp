// What the passes of avoid_xla_faults.hpp share.
#pragma once

#include "passes/rewrite.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::passes {

inline ir::Value opaque(ir::Value x, ir::Unknown zero) {
  return ir::append({ir::Op::opaque, zero}, {x})[0];
}

inline bool is_one_of(ir::Op op, std::initializer_list<ir::Op> ops) {
  return std::ranges::count(ops, op) > 0;
}

/// Whether it only moves, picks or negates its operands' elements. XLA sees through these.
bool passes_elements_on(const ir::Graph& graph, const ir::Instruction& instruction);

/// The real number that fills a value, if that is a scalar constant or its broadcast.
std::optional<double> uniform_value(const Uses& uses, ir::Id id);

}  // namespace systole::detail::passes
