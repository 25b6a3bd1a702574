#include "cpu/passes/channel_sums.hpp"

#include "cpu/kernels/batch_norm.hpp"
#include "cpu/passes/kernel_calls.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;

/// Then storing it takes no more memory than one more layer does.
bool is_like_a_convolution(const ir::Graph& graph, const ir::Type& type) {
  return std::ranges::any_of(graph.instructions, [&](const ir::Instruction& each) {
    return each.operation.op == ir::Op::convolution &&
           graph.types[each.results[0]].size() == type.size();
  });
}

/// In a dtype that the kernel reads, and the narrowest that holds them.
ir::Value terms_of(const Rewriting& now, ir::Id id) {
  const ir::Instruction* widening = now.producer(id, ir::Op::convert);
  const ir::Value x = now.table[id];
  if (widening != nullptr && x.dtype() == f32 && now.table[widening->operands[0]].dtype() == bf16)
    return now.table[widening->operands[0]];
  if (x.dtype() == boolean) return ir::convert(x, bf16);
  return x.dtype() == f16 ? ir::convert(x, f32) : x;
}

Replacement sum_channels(const Rewriting& now, const ir::Instruction& instruction) {
  constexpr std::int64_t kLeastPixels = 256, kLeastSize = 1 << 14;
  const auto& [operation, operands, results] = instruction;
  if (operation.op != ir::Op::reduce_sum && operation.op != ir::Op::reduce_max) return std::nullopt;
  const ir::Value x = now.table[operands[0]];
  const ir::Type& result = now.graph.types[results[0]];
  const auto& axes = operation.get<ir::Dims>();
  const bool is_mask = operation.op == ir::Op::reduce_max;
  if ((is_mask ? x.dtype() != boolean : !ir::is_float(x.dtype())) || result.size() < 2 ||
      !ir::are_axes(axes, axes.size()) || extent_of(x, axes) < kLeastPixels ||
      x.type().size() < kLeastSize || !is_like_a_convolution(now.graph, x.type()))
    return std::nullopt;
  const std::int64_t scratch = kernels::batch_norm_scratch(extent_of(x, axes), result.size());
  const ir::Value sums = call_kernel({kernels::kChannelSums, scratch}, {terms_of(now, operands[0])},
                                     x.dtype() == f64 ? f64 : f32, result.shape);
  return ir::Values{is_mask ? ~ir::is_zero(sums) : ir::convert(sums, result.dtype)};
}

}  // namespace

ir::Region use_channel_sums(const ir::Region& graph) { return with_kernels(graph, sum_channels); }

}  // namespace systole::detail::cpu
