#include "passes/merge_duplicates.hpp"

#include <unordered_map>

#include "primitives/builder.hpp"
#include "primitives/lineage.hpp"
#include "primitives/watcher.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

/// Equal for equal instructions. Constants have no operands, so their bytes tell them apart.
std::string fingerprint(const Operation& operation, const Values& operands) {
  std::string key(1, static_cast<char>(operation.op));
  for (const Value& x : operands) key.append(reinterpret_cast<const char*>(&x.id), sizeof x.id);
  if (operation.op == Op::constant) key += operation.get<Literal>().bytes;
  if (operation.op == Op::slice) key += to_string(operation.get<Slice>().start);
  return key;
}

bool does_the_same(const Operation& a, const Operation& b) {
  if (a.op == Op::check) {
    const auto& failures = a.get<Watch>()->failures;
    return !failures.empty() && failures == b.get<Watch>()->failures;
  }
  // A derivative's products are guarded, and others are not.
  return a.attributes == b.attributes && a.source.derivative == b.source.derivative;
}

}  // namespace

Region merge_duplicates(const Graph& graph) {
  return make_region(graph.parameter_types(), [&](Builder& builder, const Values& parameters) {
    std::unordered_map<std::string, std::vector<std::pair<const Operation*, Values>>> known;
    const auto once = [&](const Operation& operation, const Values& operands) {
      auto& alike = known[fingerprint(operation, operands)];
      for (const auto& [earlier, results] : alike) {
        if (does_the_same(*earlier, operation)) return results;
      }
      return alike.emplace_back(&operation, builder.apply(operation, operands)).second;
    };
    Values table(graph.types.size());
    Graph::write(table, graph.parameters, parameters);
    for (const auto& [operation, operands, results] : graph.instructions) {
      const Values inputs = Graph::read(table, operands);
      if (operation.regions.empty() && operation.op != Op::watch) {
        Graph::write(table, results, once(operation, inputs));
        continue;
      }
      Operation merged = operation;
      for (Region& region : merged.regions) region = merge_duplicates(*region);
      Graph::write(table, results, builder.apply(merged, inputs));
      // XLA would copy a large array that only passes through.
      for (std::size_t i = 0; i < results.size(); ++i) {
        if (!is_large(graph.types[results[i]])) continue;
        if (const auto same = returned_operand(merged, i)) table[results[i]] = inputs[*same];
      }
    }
    return Graph::read(table, graph.results);
  });
}

}  // namespace systole::detail::passes
