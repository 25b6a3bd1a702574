#include "cpu/passes/reduction_kernels.hpp"

#include "cpu/kernels/cumulative.hpp"
#include "cpu/kernels/matmul.hpp"
#include "cpu/passes/kernel_calls.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;

Replacement sum_by_kernel(ir::Value x, const ir::Dims& axes, const Shape& shape) {
  constexpr std::int64_t kLeastRows = 64, kLeastSize = 1 << 14;
  const std::int64_t rows = extent_of(x, axes), columns = x.type().size() / rows;
  if (!ir::are_axes(axes, axes.size()) || rows < kLeastRows || columns < kernels::kLine ||
      x.type().size() < kLeastSize)
    return std::nullopt;
  const ir::Value sums =
      call_kernel({kernels::kColumnSums}, {ir::reshape(x, {rows, columns})}, {columns});
  return ir::Values{ir::reshape(sums, shape)};
}

Replacement totals_by_kernel(ir::Value x, const ir::Accumulation& how) {
  if (!kernels::can_accumulate(x.dtype()) || x.type().size() == 0) return std::nullopt;
  const std::int64_t lines = extent_of(x, ir::sequence(0, how.axis)), steps = x.shape()[how.axis];
  const Shape shape{lines, steps, x.type().size() / lines / steps};
  const ir::Value totals = call_kernel(
      {.name = kernels::kCumulative, .settings = {static_cast<int>(how.combine), how.reverse}},
      {ir::reshape(x, shape)}, shape);
  return ir::Values{ir::reshape(totals, x.shape())};
}

/// XLA would fuse the others into the sum, and never store them.
bool is_stored(const Rewriting& now, ir::Id id) {
  const ir::Instruction* maker = now.producer(id);
  return maker != nullptr && maker->operation.op == ir::Op::reshape
             ? is_stored(now, maker->operands[0])
             : maker == nullptr || !maker->operation.regions.empty() ||
                   maker->operation.op == ir::Op::dot;
}

Replacement replace_reduction(const Rewriting& now, const ir::Instruction& instruction) {
  const auto& [operation, operands, results] = instruction;
  if (operation.op == ir::Op::cumulative)
    return totals_by_kernel(now.table[operands[0]], operation.get<ir::Accumulation>());
  if (operation.op != ir::Op::reduce_sum || !has_float_operands(now, instruction) ||
      !is_stored(now, operands[0]))
    return std::nullopt;
  return sum_by_kernel(now.table[operands[0]], operation.get<ir::Dims>(),
                       now.graph.types[results[0]].shape);
}

}  // namespace

ir::Region use_reduction_kernels(const ir::Region& graph) {
  return with_kernels(graph, replace_reduction);
}

}  // namespace systole::detail::cpu
