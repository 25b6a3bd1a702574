#include "cpu/passes/join_rectifiers.hpp"

#include "cpu/kernels/batch_norm.hpp"
#include "cpu/passes/kernel_calls.hpp"
#include "cpu/passes/rectifiers.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;

/// Among the operands of the gradient's kernel.
constexpr std::size_t kNormalised = 3, kCotangent = 6;

bool is_only_rectified(const Rewriting& now, ir::Id y) {
  std::size_t rectifiers = 0, others = 0;
  for (const ir::Instruction& each : now.graph.instructions) {
    if (is_rectifier(now, each) && each.operands[2] == y) {
      ++rectifiers;
    } else if (tests_sign(now, &each, y) || (is_call_of(&each, kernels::kBatchNormGradient) &&
                                             each.operands[kNormalised] == y)) {
      ++others;
    }
  }
  return rectifiers > 0 && rectifiers + others == now.readers(y);
}

ir::Value where_positive(ir::Value y, ir::Value x) {
  return ir::select(is_not_positive(y), ir::full_like(x, 0), x);
}

ir::Values call_rectifying(const ir::Operation& plain, const ir::Values& operands,
                           ir::Body meaning) {
  ir::Kernel kernel = plain.get<ir::Fusion>().kernel;
  kernel.settings[1] = 1;
  return ir::append(
      {ir::Op::fused, ir::Fusion{kernel}, {ir::make_region(ir::types_of(operands), meaning)}},
      operands);
}

Replacement join_gradient(const Rewriting& now, const ir::Instruction& gradient) {
  const ir::Id y = gradient.operands[kNormalised];
  const ir::Instruction* forward = now.producer(y);
  const ir::Instruction* mask = now.producer(gradient.operands[kCotangent]);
  ir::Values operands = now.operands(gradient);
  // The kernel does not read it, so it need not be kept.
  operands[kNormalised] = operands[0];
  if (!is_call_of(forward, kernels::kBatchNorm) || !passes_where_positive(now, mask, y) ||
      now.readers(mask->results[0]) > 1)
    return now.builder.apply(gradient.operation, operands);
  operands[kCotangent] = now.table[mask->operands[2]];
  return call_rectifying(gradient.operation, operands, [&](ir::Builder& builder, ir::Values v) {
    const ir::Values again = builder.inline_graph(*forward->operation.regions[0], ir::take(v, 3));
    v[kCotangent] = where_positive(again[0], v[kCotangent]);
    return builder.inline_graph(*gradient.operation.regions[0], v);
  });
}

Replacement join_rectifier(const Rewriting& now, const ir::Instruction& each) {
  if (is_call_of(&each, kernels::kBatchNormGradient)) return join_gradient(now, each);
  if (is_call_of(&each, kernels::kBatchNorm) && is_only_rectified(now, each.results[0])) {
    return call_rectifying(
        each.operation, now.operands(each), [&](ir::Builder& builder, const ir::Values& v) {
          ir::Values results = builder.inline_graph(*each.operation.regions[0], v);
          results[0] = where_positive(results[0], results[0]);
          return results;
        });
  }
  if (!is_rectifier(now, each)) return std::nullopt;
  const ir::Id y = each.operands[2];
  const ir::Instruction* maker = now.producer(y);
  if (is_call_of(maker, kernels::kBatchNorm) && maker->results[0] == y && is_only_rectified(now, y))
    return ir::Values{now.table[y]};
  return std::nullopt;
}

}  // namespace

ir::Region join_rectifiers(const ir::Graph& graph) { return rewrite_graph(graph, &join_rectifier); }

}  // namespace systole::detail::cpu
