#include "cpu/passes/transpose_kernels.hpp"

#include "cpu/kernels/transpose_all.hpp"
#include "cpu/passes/kernel_calls.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;

/// If the permutation keeps some leading axes, and swaps two runs of the others.
std::optional<kernels::Transposition> as_matrices(ir::Value x, ir::Dims order) {
  std::erase_if(order, [&](std::int64_t axis) { return x.shape()[axis] == 1; });
  ir::Dims sorted = order;
  std::ranges::sort(sorted);
  const auto [moved, rows] = std::ranges::mismatch(order, sorted);
  if (moved == order.end()) return std::nullopt;
  const auto columns = std::find(rows, sorted.end(), *moved);
  const kernels::Transposition sizes{extent_of(x, {sorted.begin(), rows}),
                                     extent_of(x, {rows, columns}),
                                     extent_of(x, {columns, sorted.end()})};
  std::rotate(rows, columns, sorted.end());
  return sorted == order ? std::optional(sizes) : std::nullopt;
}

/// Whether it must lie in memory in row-major order.
bool is_wanted_whole(const ir::Graph& program, const ir::Graph& graph, ir::Id id) {
  if (&graph == &program && std::ranges::count(graph.results, id) > 0) return true;
  return std::ranges::any_of(graph.instructions, [&](const ir::Instruction& each) {
    const ir::Op op = each.operation.op;
    return std::ranges::count(each.operands, id) > 0 &&
           (op == ir::Op::kernel || op == ir::Op::fused || op == ir::Op::fft ||
            (op == ir::Op::reshape && is_wanted_whole(program, graph, each.results[0])));
  });
}

}  // namespace

ir::Region use_transpose_kernels(const ir::Region& graph) {
  constexpr std::int64_t kFewestElements = 1 << 14, kShortestSide = 8;
  return with_kernels(graph, [&](const Rewriting& now, const ir::Instruction& each) -> Replacement {
    if (each.operation.op != ir::Op::transpose ||
        !repays_call(*graph, now, each.operands[0], kFewestElements))
      return std::nullopt;
    const ir::Value x = now.table[each.operands[0]];
    const auto sizes = as_matrices(x, each.operation.get<ir::Dims>());
    if (!sizes || std::min(sizes->rows, sizes->columns) < kShortestSide ||
        (itemsize(x.dtype()) != 4 && itemsize(x.dtype()) != 8) ||
        !is_stored(now, each.operands[0]) || !is_wanted_whole(*graph, now.graph, each.results[0]))
      return std::nullopt;
    const auto [batch, rows, columns] = *sizes;
    const ir::Value result = call_kernel(
        {kernels::kTranspose}, {ir::reshape(x, {batch, rows, columns})}, {batch, columns, rows});
    return ir::Values{ir::reshape(result, now.graph.types[each.results[0]].shape)};
  });
}

}  // namespace systole::detail::cpu
