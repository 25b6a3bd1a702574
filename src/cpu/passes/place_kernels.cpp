#include "cpu/passes/place_kernels.hpp"

#include "cpu/passes/inline_small_kernels.hpp"
#include "cpu/passes/kernel_factors.hpp"
#include "cpu/passes/tuning.hpp"
#include "passes/guess_splits.hpp"
#include "passes/hiding.hpp"
#include "primitives/kind.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::cpu {
namespace {

using namespace ir;
using passes::Cuts;
using passes::Factors;

/// The axes of the mesh that cut the array.
Dims cut_along(const Split& split) {
  Dims all;
  for (const Dims& axes : split) all = join(all, axes);
  return all;
}

Dims besides(Dims axes, const Dims& others) {
  std::erase_if(axes, [&](std::int64_t axis) { return contains(others, axis); });
  return axes;
}

/// A sequence [steps, batch, features] that has been flattened seems to be cut by its steps, which
/// must stay whole. This asks for its batch to be cut instead.
Splits by_batch(const Factors& factors, Splits splits) {
  for (std::size_t i = 0; i < splits.size(); ++i) {
    const Dims& names = factors.operands[i];
    if (names.size() == 3 && names[0] == Factors::kNone && names[1] != Factors::kNone)
      splits[i][1] = join(splits[i][1], std::exchange(splits[i][0], {}));
  }
  return splits;
}

/// Sees the splits of an instruction's operands, and may replace it.
using MeshRule = FunctionRef<std::optional<Values>(Builder&, const Graph&, const Instruction&,
                                                   const Values& operands, const Splits&)>;

constexpr auto kFactors = [](const Graph& graph, const Instruction& instruction) {
  return factors_with_kernels(graph, instruction);
};

/// It enters neither `shard_map` nor a kernel's definition.
Region rewrite_on_mesh(const Graph& graph, const Mesh& mesh, const Splits& parameters,
                       MeshRule rule) {
  const passes::SplitGuess guess(mesh, kFactors);
  const Splits all = guess.of_values(graph, parameters);
  return make_region(graph.parameter_types(), [&](Builder& builder, const Values& v) {
    Values table(graph.types.size());
    Graph::write(table, graph.parameters, v);
    for (const Instruction& each : graph.instructions) {
      const Attribution attribution(each.operation.source);
      const Values operands = Graph::read(table, each.operands);
      const Splits splits = Graph::read(all, each.operands);
      std::optional<Values> results = rule(builder, graph, each, operands, splits);
      Operation operation = each.operation;
      if (!results && operation.op != Op::shard_map && operation.op != Op::fused) {
        for (Region& region : operation.regions) {
          region = rewrite_on_mesh(*region, mesh,
                                   guess.of_parameters(each.operation, *region, splits), rule);
        }
      }
      Graph::write(table, each.results, results ? *results : builder.apply(operation, operands));
    }
    return Graph::read(table, graph.results);
  });
}

/// An instruction without factors is not cut.
Cuts cuts_of(const Mesh& mesh, const Graph& graph, const Instruction& instruction,
             const Splits& splits) {
  const auto whole = [&](Id id) { return Dims(graph.types[id].rank(), Factors::kNone); };
  const Factors factors =
      factors_with_kernels(graph, instruction)
          .value_or(Factors{map(instruction.operands, whole), map(instruction.results, whole)});
  return choose_cuts(mesh, factors, Graph::read(graph.types, instruction.operands),
                     instruction.operation.op == Op::fused ? by_batch(factors, splits) : splits);
}

/// The axes of the mesh along which an operand that is cut would have to be gathered.
Dims gathered_along(const Cuts& cuts, const Splits& splits) {
  Dims all;
  for (std::size_t i = 0; i < splits.size(); ++i)
    all = join(all, besides(cut_along(splits[i]), cut_along(cuts.operands[i])));
  return all;
}

/// Decides which instructions may run on blocks at no cost in memory or in repeated work.
class Thrift {
 public:
  Thrift(const Graph& graph, const Mesh& mesh, const Splits& parameters) {
    const auto look = [&](Builder&, const Graph& own, const Instruction& each, const Values&,
                          const Splits& splits) -> std::optional<Values> {
      if (!is_one_of(each.operation.op, {Op::dot, Op::convolution, Op::fused})) return std::nullopt;
      const Cuts cuts = cuts_of(mesh, own, each, splits);
      const Dims gathered = gathered_along(cuts, splits);
      for (const std::int64_t axis : cuts.axes) {
        if (contains(gathered, axis) && !contains(contested_, axis)) contested_.push_back(axis);
      }
      return std::nullopt;
    };
    rewrite_on_mesh(graph, mesh, parameters, look);
  }

  /// XLA also follows cuts backwards, and so may find some for an instruction that seems to have
  /// none.
  bool allows(const Cuts& cuts, const Splits& splits, const Types& results) const {
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Dims summed = besides(cuts.axes, cut_along(cuts.results[i]));
      if (results[i].size() > 0 && besides(summed, contested_) != summed) return false;
    }
    return !cuts.axes.empty() && gathered_along(cuts, splits).empty();
  }

 private:
  /// These axes of the mesh cut both the weights and the batch. A sum over one of them is then a
  /// gradient, of which XLA gives each device only its part.
  Dims contested_;
};

/// The pinned XLA partitions a convolution wrongly along its window, as that of a weight's
/// gradient: it sums over the replicas too. It does so if the window is cut, or longer than the
/// result.
bool may_be_cut_wrongly(const Graph& graph, const Instruction& instruction, const Splits& splits) {
  if (instruction.operation.op != Op::convolution) return false;
  const Shape& window = graph.types[instruction.operands[1]].shape;
  const Shape& result = graph.types[instruction.results[0]].shape;
  for (std::size_t axis = 1; axis + 2 < window.size(); ++axis) {
    if (!splits[1][axis].empty() || window[axis] > result[axis + 1]) return true;
  }
  return false;
}

/// Whether XLA is so slow at it that each device had better do all of it.
bool repays_repeating(const Operation& operation) {
  if (operation.op == Op::fused)
    return operation.get<Fusion>().takes_batches && !is_light_kernel(operation);
  return is_one_of(operation.op, {Op::argsort, Op::argtop, Op::triangular_solve});
}

/// One device's part of the instruction.
Region on_blocks(const Mesh& mesh, const Graph& graph, const Instruction& instruction,
                 const Cuts& cuts) {
  const auto block_types = [&](const Ids& ids, const Splits& splits) {
    return map(sequence(0, ids.size()),
               [&](std::int64_t i) { return block_type(mesh, splits[i], graph.types[ids[i]]); });
  };
  const Types operands = block_types(instruction.operands, cuts.operands);
  const Types results = block_types(instruction.results, cuts.results);
  Operation operation = instruction.operation;
  if (operation.op == Op::fused) {
    // The definition is for the whole arrays, and no later pass reads it. This one gives the types.
    operation.attributes = Fusion{instruction.operation.get<Fusion>().kernel};
    operation.regions = {make_region(operands, [&](Builder& builder, const Values&) {
      return or_zeros(builder, Values(results.size()), results);
    })};
  }
  return make_region(operands, [&](Builder& builder, Values v) {
    // A sort of the keys themselves has them as both operands.
    if (operation.op == Op::argsort && instruction.operands.front() == instruction.operands.back())
      v.back() = v.front();
    Values parts = builder.apply(operation, v);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      Dims summed = besides(cuts.axes, cut_along(cuts.results[i]));
      std::ranges::sort(summed);
      if (!summed.empty() && results[i].size() > 0)
        parts[i] = append({Op::all_reduce, Collective{mesh, summed}}, {parts[i]})[0];
    }
    return parts;
  });
}

}  // namespace

Region inline_uncut_kernels(const Graph& graph, const Mesh& mesh, const Splits& parameters) {
  const Thrift thrift(graph, mesh, parameters);
  const auto rule = [&](Builder& builder, const Graph& own, const Instruction& each,
                        const Values& operands, const Splits& splits) -> std::optional<Values> {
    if (each.operation.op != Op::fused || repays_repeating(each.operation) ||
        thrift.allows(cuts_of(mesh, own, each, splits), splits,
                      Graph::read(own.types, each.results)))
      return std::nullopt;
    const Region definition = inline_uncut_kernels(*each.operation.regions[0], mesh, splits);
    return take(builder.inline_graph(*definition, operands), each.results.size());
  };
  return rewrite_on_mesh(graph, mesh, parameters, rule);
}

Region place_kernels(const Graph& graph, const Mesh& mesh, const Splits& parameters,
                     FunctionRef<Region(const Region&)> use_kernels) {
  const Thrift thrift(graph, mesh, parameters);
  const auto rule = [&](Builder& builder, const Graph& own, const Instruction& each,
                        const Values& operands, const Splits& splits) -> std::optional<Values> {
    Operation operation = each.operation;
    if (operation.op == Op::shard_map) {
      operation.regions[0] = use_kernels(operation.regions[0]);
      return builder.apply(operation, operands);
    }
    if (kind_of(operation.op) != OpKind::routine && kind_of(operation.op) != OpKind::function)
      return std::nullopt;
    const Cuts cuts = cuts_of(mesh, own, each, splits);
    const bool must = operation.op == Op::fused || may_be_cut_wrongly(own, each, splits);
    if (!must && !repays_repeating(operation) &&
        !thrift.allows(cuts, splits, Graph::read(own.types, each.results)))
      return std::nullopt;
    const Region block = use_kernels(on_blocks(mesh, own, each, cuts));
    if (!must && !has_kernels(*block)) return std::nullopt;
    return builder.apply({Op::shard_map, Blocks{mesh, cuts.operands, cuts.results}, {block}},
                         operands);
  };
  return rewrite_on_mesh(graph, mesh, parameters, rule);
}

}  // namespace systole::detail::cpu
