#include "cpu/passes/simplify_pools.hpp"

#include "cpu/kernels/pool.hpp"
#include "cpu/passes/kernel_calls.hpp"
#include "primitives/pool_settings.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;

bool fuses_with_its_input(const Rewriting& now, const ir::Instruction& each) {
  if (!is_call_of(&each, kernels::kPool)) return false;
  const auto pool = ir::PoolSettings::from(each.operation.get<ir::Fusion>().kernel.settings);
  const ir::Instruction* maker = now.producer(each.operands[0]);
  return pool.is_chain() && pool.window <= pool.stride && pool.low == 0 && pool.high == 0 &&
         maker != nullptr && now.readers(each.operands[0]) == 1 &&
         (ir::is_elementwise(maker->operation.op) || fuses_with_its_input(now, *maker));
}

Replacement simplify_pool(const Rewriting& now, const ir::Instruction& each) {
  if (fuses_with_its_input(now, each))
    return now.builder.inline_graph(*each.operation.regions[0], now.operands(each));
  if (!is_call_of(&each, kernels::kPoolGradient)) return std::nullopt;
  const ir::Dims& settings = each.operation.get<ir::Fusion>().kernel.settings;
  if (ir::PoolSettings::from(settings).takes_maxima) return std::nullopt;
  const ir::Values v = now.operands(each);
  return ir::Values{
      call_kernel({.name = kernels::kPoolSumGradient, .settings = settings}, {v[2]}, v[0].shape())};
}

}  // namespace

ir::Region simplify_pools(const ir::Graph& graph) { return rewrite_graph(graph, &simplify_pool); }

}  // namespace systole::detail::cpu
