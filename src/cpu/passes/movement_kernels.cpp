#include "cpu/passes/movement_kernels.hpp"

#include "cpu/kernels/concatenate.hpp"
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

Replacement transpose_by_kernel(const Rewriting& now, const ir::Instruction& instruction) {
  constexpr std::int64_t kShortestSide = 8;
  const ir::Value x = now.table[instruction.operands[0]];
  const auto sizes = as_matrices(x, instruction.operation.get<ir::Dims>());
  if (!sizes || std::min(sizes->rows, sizes->columns) < kShortestSide || itemsize(x.dtype()) < 2 ||
      itemsize(x.dtype()) > 8 || !is_stored(now, instruction.operands[0]))
    return std::nullopt;
  const auto [batch, rows, columns] = *sizes;
  const ir::Value result = call_kernel(
      {kernels::kTranspose}, {ir::reshape(x, {batch, rows, columns})}, {batch, columns, rows});
  return ir::Values{ir::reshape(result, now.graph.types[instruction.results[0]].shape)};
}

/// Whether it takes neighbouring entries of that axis, and all of the others.
bool cuts_only(std::int64_t axis, const ir::Slice& bounds, Shape whole) {
  ir::Dims start(whole.size());
  start[axis] = bounds.start[axis];
  whole[axis] = bounds.stop[axis];
  return bounds == ir::Slice{start, whole, ir::Dims(whole.size(), 1)};
}

Replacement concatenate_by_kernel(const Rewriting& now, const ir::Instruction& instruction) {
  constexpr std::size_t kFewestBytesPerPart = 64;
  const ir::Type& type = now.graph.types[instruction.results[0]];
  const std::int64_t axis = instruction.operation.get<ir::Dims>()[0];
  const std::int64_t rows = ir::Type{f32, ir::take(type.shape, axis)}.size();
  const std::int64_t inner = type.size() / rows / type.shape[axis];
  if (type.bytes() / rows < kFewestBytesPerPart * instruction.operands.size()) return std::nullopt;
  ir::Values matrices;
  ir::Dims bounds;
  for (ir::Id id : instruction.operands) {
    const std::int64_t width = now.graph.types[id].size() / rows;
    if (width == 0) continue;
    std::int64_t first = 0;
    const ir::Instruction* cut = now.producer(id, ir::Op::slice);
    if (cut != nullptr &&
        cuts_only(axis, cut->operation.get<ir::Slice>(), now.graph.types[cut->operands[0]].shape)) {
      id = cut->operands[0];
      first = cut->operation.get<ir::Slice>().start[axis] * inner;
    }
    if (!is_stored(now, id)) return std::nullopt;
    matrices.push_back(ir::reshape(now.table[id], {rows, now.graph.types[id].size() / rows}));
    bounds.insert(bounds.end(), {first, first + width});
  }
  const ir::Value result = call_kernel({.name = kernels::kConcatenate, .settings = bounds},
                                       matrices, {rows, type.size() / rows});
  return ir::Values{ir::reshape(result, type.shape)};
}

}  // namespace

ir::Region use_movement_kernels(const ir::Region& graph) {
  constexpr std::int64_t kFewestElements = 1 << 14;
  return with_kernels(graph, [&](const Rewriting& now, const ir::Instruction& each) -> Replacement {
    const bool turns = each.operation.op == ir::Op::transpose;
    if ((!turns && each.operation.op != ir::Op::concatenate) ||
        !repays_call(*graph, now, each.results[0], kFewestElements) ||
        !is_wanted_whole(*graph, now.graph, each.results[0]))
      return std::nullopt;
    return turns ? transpose_by_kernel(now, each) : concatenate_by_kernel(now, each);
  });
}

}  // namespace systole::detail::cpu
