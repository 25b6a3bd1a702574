#include "cpu/passes/avoid_half_floats.hpp"

#include "passes/hiding.hpp"
#include "passes/rewrite.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;

Replacement without_half_floats(const Rewriting& now, const ir::Instruction& instruction) {
  constexpr std::int64_t kFewestElements = 1 << 10;
  const ir::Operation& operation = instruction.operation;
  const bool is_extremum = is_one_of(operation.op, {ir::Op::reduce_max, ir::Op::reduce_min});
  if (!is_extremum && operation.op != ir::Op::concatenate) return std::nullopt;
  const ir::Values v = now.operands(instruction);
  const DType dtype = v[0].dtype();
  const ir::Id largest = is_extremum ? instruction.operands[0] : instruction.results[0];
  if ((dtype != bf16 && dtype != f16) || now.graph.types[largest].size() < kFewestElements)
    return std::nullopt;
  if (is_extremum)
    return ir::Values{ir::convert(ir::append(operation, {ir::convert(v[0], f32)})[0], dtype)};
  const ir::Values bits = ir::map(v, [](ir::Value x) { return ir::bitcast(x, u16); });
  return ir::Values{ir::bitcast(ir::append(operation, bits)[0], dtype)};
}

}  // namespace

ir::Region avoid_half_floats(const ir::Region& graph) {
  return rewrite_graph(*graph, &without_half_floats);
}

}  // namespace systole::detail::cpu
