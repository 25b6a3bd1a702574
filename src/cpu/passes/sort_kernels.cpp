#include "cpu/passes/sort_kernels.hpp"

#include "cpu/kernels/sort.hpp"
#include "cpu/passes/kernel_calls.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;

Replacement sort_by_kernel(const Rewriting& now, const ir::Instruction& instruction) {
  const auto& [operation, operands, results] = instruction;
  const bool is_top = operation.op == ir::Op::argtop;
  if ((!is_top && operation.op != ir::Op::argsort) || operands.front() != operands.back())
    return std::nullopt;
  const ir::Type& wanted = now.graph.types[results[0]];
  constexpr std::int64_t kFewestElements = 32;
  if (now.graph.types[operands[0]].size() < kFewestElements) return std::nullopt;
  const std::int64_t last = std::ssize(wanted.shape) - 1;
  const std::int64_t axis = is_top ? last : operation.get<ir::Dims>()[0];

  ir::Value x = ir::move_axis(now.table[operands[0]], axis, last);
  if (itemsize(x.dtype()) < 4) x = ir::convert(x, ir::is_float(x.dtype()) ? f32 : i32);
  Shape shape = x.shape();
  const std::int64_t columns = std::exchange(shape.back(), wanted.shape[axis]);
  const std::int64_t rows = x.type().size() / columns;
  const bool gives_values = operands.size() == 2;
  const ir::Value sorted = call_kernel({gives_values ? kernels::kSort
                                        : is_top     ? kernels::kArgtop
                                                     : kernels::kArgsort},
                                       {ir::reshape(x, {rows, columns})},
                                       gives_values ? x.dtype() : i32, {rows, shape.back()});
  return ir::Values{
      ir::move_axis(ir::convert(ir::reshape(sorted, shape), wanted.dtype), last, axis)};
}

}  // namespace

ir::Region use_sort_kernels(const ir::Region& graph) { return with_kernels(graph, sort_by_kernel); }

}  // namespace systole::detail::cpu
