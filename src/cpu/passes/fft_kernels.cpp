#include "cpu/passes/fft_kernels.hpp"

#include "cpu/kernels/fft.hpp"
#include "cpu/passes/kernel_calls.hpp"
#include "passes/fold_transposes.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;

Replacement fft_by_kernel(const Rewriting& now, const ir::Instruction& instruction) {
  constexpr std::int64_t kFewestLines = 8, kNarrowest = 4;
  if (instruction.operation.op != ir::Op::fft) return std::nullopt;
  const auto& [length, inverse, real] = instruction.operation.get<ir::Fourier>();
  const ir::Type& type = now.graph.types[instruction.results[0]];
  if (type.size() < kFewestLines * type.shape.back() || !kernels::has_fft(length))
    return std::nullopt;

  ir::Value x = now.table[instruction.operands[0]];
  ir::Dims order = ir::sequence(0, x.rank());
  const auto width = [](ir::Value array, std::int64_t axis) {
    return ir::Type{f32, ir::drop(array.shape(), axis + 1)}.size();
  };
  const ir::Instruction* turn = now.producer(instruction.operands[0], ir::Op::transpose);
  if (turn != nullptr && !real &&
      width(now.table[turn->operands[0]], turn->operation.get<ir::Dims>().back()) >= kNarrowest) {
    x = now.table[turn->operands[0]];
    order = turn->operation.get<ir::Dims>();
  }
  const std::int64_t axis = order.back(), members = extent_of(x, ir::sequence(0, axis));
  Shape shape = x.shape();
  shape[axis] = type.shape.back();
  const ir::Value result = call_kernel({.name = kernels::kFft, .settings = {length, inverse, real}},
                                       {ir::reshape(x, {members, x.shape()[axis], width(x, axis)})},
                                       type.dtype, {members, shape[axis], width(x, axis)});
  return ir::Values{ir::transpose(ir::reshape(result, shape), order)};
}

}  // namespace

ir::Region use_fft_kernels(const ir::Region& graph) {
  const ir::Region folded = fold_transposes(*graph);
  const ir::Region tuned = with_kernels(folded, fft_by_kernel);
  return tuned == folded ? graph : fold_transposes(*tuned);
}

}  // namespace systole::detail::cpu
