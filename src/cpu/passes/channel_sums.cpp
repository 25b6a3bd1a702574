#include "cpu/passes/channel_sums.hpp"

#include "cpu/kernels/matmul.hpp"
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

/// Several pixels make a row, which has whole vectors, and columns for each thread.
ir::Value channel_sums(ir::Value x, std::int64_t channels) {
  constexpr std::int64_t kWidest = 1024;
  std::int64_t rows = x.type().size() / channels, together = 1;
  for (; rows % 2 == 0 && 2 * together * channels <= kWidest; rows /= 2) together *= 2;
  const ir::Value sums = call_kernel(
      {kernels::kColumnSums}, {ir::reshape(x, {rows, together * channels})}, {together * channels});
  return ir::sum(ir::reshape(sums, {together, channels}), {0});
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
  const ir::Value sums = ir::reshape(
      channel_sums(x.dtype() == f64 ? x : ir::convert(x, f32), result.size()), result.shape);
  return ir::Values{is_mask ? ~ir::is_zero(sums) : ir::convert(sums, result.dtype)};
}

}  // namespace

ir::Region use_channel_sums(const ir::Region& graph) { return with_kernels(graph, sum_channels); }

}  // namespace systole::detail::cpu
