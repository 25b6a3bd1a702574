#include "cpu/passes/vector_division.hpp"

#include "cpu/passes/outline_loops.hpp"
#include "passes/hiding.hpp"
#include "passes/rewrite.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;

Replacement divide_as_floats(const Rewriting& now, const ir::Instruction& instruction) {
  const auto& [operation, operands, results] = instruction;
  if (operation.op != ir::Op::divide && operation.op != ir::Op::remainder) return std::nullopt;
  const ir::Value x = now.table[operands[0]], y = now.table[operands[1]];
  // The compiler has a faster way for a constant.
  if (!ir::is_integer(x.dtype()) || itemsize(x.dtype()) > 4 ||
      x.type().size() <= kMostOutlinedElements || uniform_value(now, operands[1]))
    return std::nullopt;
  const ir::Value ratio = ir::convert(x, f64) / ir::convert(y, f64);
  // XLA's own quotient has all bits set if y is 0, and wraps round if it overflows.
  ir::Value quotient = ir::select(ir::is_zero(y), ~y, ir::convert(ratio, x.dtype()));
  if (ir::is_signed(x.dtype())) quotient = ir::select(ir::is_zero(~y), -x, quotient);
  return ir::Values{operation.op == ir::Op::divide ? quotient : x - quotient * y};
}

}  // namespace

ir::Region vector_division(const ir::Region& graph) {
  return rewrite_graph(*graph, &divide_as_floats);
}

}  // namespace systole::detail::cpu
