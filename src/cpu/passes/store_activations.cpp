#include "cpu/passes/store_activations.hpp"

#include <map>

#include "cpu/kernels/batch_norm.hpp"
#include "cpu/kernels/convolution.hpp"
#include "cpu/kernels/pool.hpp"
#include "cpu/kernels/winograd.hpp"
#include "cpu/passes/kernel_calls.hpp"
#include "cpu/passes/rectifiers.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;

bool reads_activations(const ir::Instruction& each) {
  using namespace kernels;
  if (each.operation.op == ir::Op::kernel) {
    const std::string& name = each.operation.get<ir::KernelCall>().kernel.name;
    return name == kConvolution || name == kConvolutionGradient || name == kWinograd ||
           name == kWinogradGradient;
  }
  return is_call_of(&each, kBatchNorm) || is_call_of(&each, kBatchNormGradient) ||
         is_call_of(&each, kPool) || is_call_of(&each, kPoolGradient);
}

struct StoredActivations {
  explicit StoredActivations(const Rewriting& now) : is_stored(now.graph.types.size()) {
    constexpr std::int64_t kLeastSize = 1 << 14;
    for (const ir::Instruction& each : now.graph.instructions) {
      if (!reads_activations(each)) continue;
      for (const ir::Id id : each.operands) {
        const ir::Instruction* maker = now.producer(id);
        if (maker == nullptr || !ir::is_elementwise(maker->operation.op) ||
            now.graph.types[id].size() < kLeastSize || now.readers(id) < 2)
          continue;
        is_stored[id] = true;
        if (is_rectifier(now, *maker)) rectified[maker->operands[0]] = id;
      }
    }
  }

  ir::Mask is_stored;
  /// The stored result of a `relu`, by the test of its operand's sign.
  std::map<ir::Id, ir::Id> rectified;
};

}  // namespace

ir::Region store_activations(const ir::Graph& graph) {
  std::map<const ir::Graph*, StoredActivations> known;
  return rewrite_graph(
      graph, [&](const Rewriting& now, const ir::Instruction& each) -> Replacement {
        if (!ir::is_elementwise(each.operation.op)) return std::nullopt;
        const StoredActivations& stored = known.try_emplace(&now.graph, now).first->second;
        ir::Values operands = now.operands(each);
        for (std::size_t i = 0; i < operands.size(); ++i) {
          const auto found = stored.rectified.find(each.operands[i]);
          if (found != stored.rectified.end() && now.table[found->second])
            operands[i] = is_not_positive(now.table[found->second]);
        }
        const ir::Values results = now.builder.apply(each.operation, operands);
        return stored.is_stored[each.results[0]] ? ir::append({ir::Op::barrier}, results) : results;
      });
}

}  // namespace systole::detail::cpu
