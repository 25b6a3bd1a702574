#include "cpu/passes/share_values.hpp"

#include "passes/rewrite.hpp"

namespace systole::detail::cpu {
namespace {

using namespace ir;

/// So few operations are done again in less time than their result is stored and loaded.
constexpr int kFewOperations = 4;
/// LLVM finds what fewer elements have in common, since it unrolls their loops.
constexpr std::int64_t kLeastShared = 16;

/// The operations that XLA would repeat for each reader, or -1 if it never repeats this one.
int repeated_work(Op op) {
  const int cost = cost_of(op);
  return cost == kFree || (is_elementwise(op) && cost < kExpensive) ? cost : -1;
}

/// Going back from the results, a value belongs to the one loop that reads it, or to several.
Mask values_to_store(const Graph& graph) {
  std::vector<int> work(graph.types.size());
  for (const auto& [operation, operands, results] : graph.instructions) {
    int total = repeated_work(operation.op);
    if (total < 0) continue;
    for (const Id id : operands) total += work[id];
    work[results[0]] = std::min(total, kFewOperations + 1);
  }
  constexpr Id kNobody = ~Id{0}, kSeveral = kNobody - 1;
  Ids owners(graph.types.size(), kNobody);
  for (const Id id : graph.results) owners[id] = id;
  Mask stored(graph.types.size());
  for (auto it = graph.instructions.rbegin(); it != graph.instructions.rend(); ++it) {
    Id owner = kSeveral;
    if (it->operation.regions.empty() && it->results.size() == 1) {
      const Id id = it->results[0];
      const Type& type = graph.types[id];
      // A mask is cheaper to make again than to turn into bytes and back.
      stored[id] = owners[id] == kSeveral && work[id] > kFewOperations && type.dtype != boolean &&
                   !is_complex(type.dtype) && type.size() >= kLeastShared;
      const bool is_own_loop =
          stored[id] || (owners[id] == kSeveral && repeated_work(it->operation.op) < 0);
      owner = is_own_loop ? id : owners[id];
    }
    for (const Id id : it->operands) {
      const Id reader = it->operation.regions.empty() ? owner : id;
      owners[id] = owners[id] == kNobody || owners[id] == reader ? reader : kSeveral;
    }
  }
  return stored;
}

}  // namespace

Region share_values(const Graph& graph) {
  const Mask stored = values_to_store(graph);
  return make_region(graph.parameter_types(), [&](Builder& builder, const Values& parameters) {
    Values table(graph.types.size());
    Graph::write(table, graph.parameters, parameters);
    for (auto [operation, operands, results] : graph.instructions) {
      if (kind_of(operation.op) == OpKind::control) {
        for (Region& region : operation.regions) region = share_values(*region);
      }
      Values made = builder.apply(operation, Graph::read(table, operands));
      if (results.size() == 1 && stored[results[0]]) made = builder.apply({Op::store}, made);
      Graph::write(table, results, made);
    }
    return Graph::read(table, graph.results);
  });
}

}  // namespace systole::detail::cpu
