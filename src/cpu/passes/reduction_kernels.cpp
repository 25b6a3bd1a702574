#include "cpu/passes/reduction_kernels.hpp"

#include "cpu/kernels/cumulative.hpp"
#include "cpu/kernels/matmul.hpp"
#include "cpu/kernels/reduce_rows.hpp"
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

/// For the last axes.
Replacement rows_by_kernel(ir::Op op, ir::Value x, const ir::Dims& axes, const Shape& shape) {
  constexpr std::int64_t kLeastColumns = 8;
  const std::int64_t columns = extent_of(x, axes), rows = x.type().size() / columns;
  if (axes != ir::sequence(x.rank() - axes.size(), axes.size()) || columns < kLeastColumns)
    return std::nullopt;
  const kernels::Reducer how = op == ir::Op::reduce_sum   ? kernels::Reducer::sum
                               : op == ir::Op::reduce_max ? kernels::Reducer::maximum
                                                          : kernels::Reducer::minimum;
  const ir::Value result =
      call_kernel({.name = kernels::kReduceRows, .settings = {static_cast<int>(how)}},
                  {ir::reshape(x, {rows, columns})}, {rows});
  return ir::Values{ir::reshape(result, shape)};
}

Replacement reduction_by_kernel(const ir::Graph& program, const Rewriting& now,
                                const ir::Instruction& instruction) {
  constexpr std::int64_t kLeastSize = 1 << 12;
  const auto& [operation, operands, results] = instruction;
  if (operation.op == ir::Op::cumulative)
    return totals_by_kernel(now.table[operands[0]], operation.get<ir::Accumulation>());
  if (kind_of(operation.op) != ir::OpKind::reduction || !has_float_operands(now, instruction))
    return std::nullopt;
  const ir::Value x = now.table[operands[0]];
  const auto& axes = operation.get<ir::Dims>();
  const Shape& shape = now.graph.types[results[0]].shape;
  if (!is_stored(now, operands[0])) return std::nullopt;
  if (operation.op == ir::Op::reduce_sum) {
    if (Replacement sums = sum_by_kernel(x, axes, shape)) return sums;
  }
  if (!repays_call(program, now, operands[0], kLeastSize)) return std::nullopt;
  return rows_by_kernel(operation.op, x, axes, shape);
}

}  // namespace

ir::Region use_reduction_kernels(const ir::Region& graph) {
  return with_kernels(graph, [&](const Rewriting& now, const ir::Instruction& instruction) {
    return reduction_by_kernel(*graph, now, instruction);
  });
}

}  // namespace systole::detail::cpu
