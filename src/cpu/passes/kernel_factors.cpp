#include "cpu/passes/kernel_factors.hpp"

#include "cpu/kernels/attention.hpp"
#include "cpu/kernels/cross_entropy.hpp"
#include "cpu/kernels/embedding.hpp"
#include "cpu/kernels/gelu.hpp"
#include "cpu/kernels/linear.hpp"
#include "cpu/kernels/lstm.hpp"
#include "cpu/kernels/normalise.hpp"
#include "cpu/kernels/pool.hpp"
#include "cpu/kernels/update_rows.hpp"
#include "primitives/pool_settings.hpp"

namespace systole::detail::cpu {
namespace {

using namespace kernels;
using passes::Factors;

/// A letter names a factor, and a dot stands for an axis that stays whole.
using Subscripts = std::vector<std::string_view>;

struct LayerFactors {
  std::vector<std::string_view> forward;
  std::string_view backward;
  /// The results include those that are saved for the backward kernel.
  Subscripts operands, results;
};

std::vector<LayerFactors> layer_factors() {
  return {
      {{kLinear}, kLinearGradient, {"r.", ".c", "c"}, {"rc"}},
      {{kEmbedding}, kEmbeddingGradient, {".c", "r"}, {"rc"}},
      {{kCrossEntropy}, kCrossEntropyGradient, {"r.", "r"}, {"r"}},
      {{kNormalise}, kNormaliseGradient, {"r.", ".", "."}, {"r."}},
      {{kAttention}, kAttentionGradient, {"b.h.", "b.h.", "b.h."}, {"b.h."}},
      {{kLstm, kLstmSaving},
       kLstmGradient,
       {".b.", "b.", "b.", "..", "..", "."},
       {".b.", "b.", "b.", ".b.", ".b."}},
  };
}

/// A cotangent that is not wanted is an empty vector, which has no factors.
std::vector<ir::Dims> names_of(const Subscripts& subscripts, const ir::Types& types) {
  return ir::map(ir::sequence(0, types.size()), [&](std::int64_t i) {
    ir::Dims names(types[i].rank(), Factors::kNone);
    for (std::size_t axis = 0; axis < names.size() && types[i].size() > 0; ++axis) {
      if (subscripts.at(i).at(axis) != '.') names[axis] = subscripts[i][axis] - 'a';
    }
    return names;
  });
}

}  // namespace

std::optional<Factors> factors_with_kernels(const ir::Graph& graph,
                                            const ir::Instruction& instruction) {
  if (instruction.operation.op != ir::Op::fused) return passes::factors_of(graph, instruction);
  const auto& fusion = instruction.operation.get<ir::Fusion>();
  const std::string& name = fusion.kernel.name;
  const ir::Types operands = ir::Graph::read(graph.types, instruction.operands);
  const ir::Types results = ir::Graph::read(graph.types, instruction.results);
  if (fusion.takes_batches) {
    const bool updates = name == kUpdate || name == kUpdateGradient;
    const ir::Dims batch =
        ir::sequence(0, updates ? operands[1].rank() - 1 : operands[0].rank() - 2);
    const auto names = [&](const ir::Type& type) {
      // As in `names_of`.
      if (type.rank() < batch.size() || (updates && type.size() == 0))
        return ir::Dims(type.rank(), Factors::kNone);
      return ir::join(batch, ir::Dims(type.rank() - batch.size(), Factors::kNone));
    };
    return Factors{ir::map(operands, names), ir::map(results, names)};
  }
  const bool pools = name == kPool || name == kPoolGradient;
  if (pools || name == kGelu || name == kGeluGradient) {
    ir::Dims names = ir::sequence(0, results[0].rank());
    if (pools) names[ir::PoolSettings::from(fusion.kernel.settings).axis] = Factors::kNone;
    return Factors{{operands.size(), names}, {names}};
  }
  for (const LayerFactors& layer : layer_factors()) {
    if (std::ranges::count(layer.forward, name) > 0)
      return Factors{names_of(layer.operands, operands), names_of(layer.results, results)};
    if (layer.backward == name) {
      return Factors{names_of(ir::join(layer.operands, layer.results, layer.results), operands),
                     names_of(layer.operands, results)};
    }
  }
  return std::nullopt;
}

}  // namespace systole::detail::cpu
