// What the passes that call kernels share.
#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/selection.hpp"
#include "cpu/passes/outline_loops.hpp"
#include "passes/rewrite.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::cpu {

inline ir::Value call_kernel(ir::Kernel kernel, const ir::Values& operands, DType dtype,
                             const Shape& shape) {
  return ir::append({ir::Op::kernel, ir::KernelCall{std::move(kernel), {dtype, shape}}},
                    operands)[0];
}

/// For a result of the first operand's dtype.
inline ir::Value call_kernel(ir::Kernel kernel, const ir::Values& operands, const Shape& shape) {
  return call_kernel(std::move(kernel), operands, operands[0].dtype(), shape);
}

/// Whether it is a layer with this kernel.
inline bool is_call_of(const ir::Operation& operation, std::string_view name) {
  return operation.op == ir::Op::fused && operation.get<ir::Fusion>().kernel.name == name;
}

inline bool is_call_of(const ir::Instruction* instruction, std::string_view name) {
  return instruction != nullptr && is_call_of(instruction->operation, name);
}

inline std::int64_t extent_of(ir::Value x, const ir::Dims& axes) {
  return ir::Type{f32, ir::at(x.shape(), axes)}.size();
}

/// Whether they are all f32 or f64, and none is empty.
inline bool has_float_operands(const passes::Rewriting& now, const ir::Instruction& instruction) {
  return std::ranges::all_of(instruction.operands, [&](ir::Id id) {
    const ir::Type& type = now.graph.types[id];
    return (type.dtype == f32 || type.dtype == f64) && type.size() > 0;
  });
}

/// Whether it lies in memory anyway. XLA would fuse any other value into its readers.
inline bool is_stored(const passes::Uses& uses, ir::Id id) {
  const ir::Instruction* maker = uses.producer(id);
  if (maker == nullptr || !maker->operation.regions.empty()) return true;
  const ir::Op op = maker->operation.op;
  return op == ir::Op::reshape ? is_stored(uses, maker->operands[0])
                               : kind_of(op) == ir::OpKind::routine;
}

/// Whether it must lie in memory in row-major order.
inline bool is_wanted_whole(const ir::Graph& program, const ir::Graph& graph, ir::Id id) {
  if (&graph == &program && std::ranges::count(graph.results, id) > 0) return true;
  return std::ranges::any_of(graph.instructions, [&](const ir::Instruction& each) {
    const ir::Op op = each.operation.op;
    return std::ranges::count(each.operands, id) > 0 &&
           (op == ir::Op::kernel || op == ir::Op::fused || op == ir::Op::fft ||
            (op == ir::Op::reshape && is_wanted_whole(program, graph, each.results[0])));
  });
}

/// XLA's vectors run along the last axis, and what is left over of it gets none. Nor does an axis
/// of up to 32 entries, if a reduction follows.
inline bool has_short_rows(const ir::Type& type) {
  constexpr std::int64_t kFewestRows = 64;
  const auto last =
      std::find_if(type.shape.rbegin(), type.shape.rend(), [](auto n) { return n > 1; });
  const std::int64_t row = last == type.shape.rend() ? 1 : *last;
  return type.size() >= kFewestRows * row &&
         (row <= 32 || (row < 128 && row % kernels::kLine != 0));
}

/// Whether an operand has at least so many elements. Within a region of the program it may need
/// more, since a loop that calls a kernel cannot be outlined.
inline bool repays_call(const ir::Graph& program, const passes::Rewriting& now, ir::Id operand,
                        std::int64_t fewest) {
  const std::int64_t size = now.graph.types[operand].size();
  return size >= fewest && (&now.graph == &program || size > kMostOutlinedElements);
}

/// The graph rewritten by `rule`, if this plugin runs kernels. The first `kernels_run` compiles a
/// program, so it is asked only if the answer matters.
template <class Rule>
ir::Region with_kernels(const ir::Region& graph, const Rule& rule) {
  bool has_changed = false;
  const ir::Region tuned = passes::rewrite_graph(
      *graph, [&](const passes::Rewriting& now, const ir::Instruction& instruction) {
        passes::Replacement replacement = rule(now, instruction);
        has_changed = has_changed || replacement;
        return replacement;
      });
  return has_changed && kernels_run() ? tuned : graph;
}

}  // namespace systole::detail::cpu
