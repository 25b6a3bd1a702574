#include "passes/fold_transposes.hpp"

#include "passes/rewrite.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

/// A value, as the transposition of another.
struct Turned {
  Id source;
  Dims permutation;
};

Turned before_transposes(const Rewriting& now, Id id) {
  Turned turned{id, sequence(0, now.graph.types[id].rank())};
  while (const Instruction* earlier = now.producer(turned.source, Op::transpose))
    turned = {earlier->operands[0], at(earlier->operation.get<Dims>(), turned.permutation)};
  return turned;
}

/// The product of what its operands were before, wherever that keeps their free axes in order.
Value direct_product(const Rewriting& now, const Instruction& product, bool swapped) {
  Contraction c = product.operation.get<Contraction>();
  const auto direct = [&](Id id, Dims& contracted, Dims& batch) {
    const Instruction* cast = now.producer(id, Op::convert);
    const Id turned = cast != nullptr ? cast->operands[0] : id;
    const auto [source, permutation] = before_transposes(now, turned);
    const Dims free = other_axes(permutation.size(), join(contracted, batch));
    if (source == turned || !std::ranges::is_sorted(at(permutation, free))) return now.table[id];
    contracted = at(permutation, contracted);
    batch = at(permutation, batch);
    return convert(now.table[source], now.graph.types[id].dtype);
  };
  const Value x = direct(product.operands[0], c.lhs_contracted, c.lhs_batch);
  const Value y = direct(product.operands[1], c.rhs_contracted, c.rhs_batch);
  const Attribution attribution(product.operation.source);
  if (!swapped) return dot(x, y, c);
  return dot(y, x, {c.rhs_contracted, c.lhs_contracted, c.rhs_batch, c.lhs_batch, c.coarse});
}

bool swaps_sides(const Rewriting& now, const Instruction& product, const Dims& permutation) {
  const auto& c = product.operation.get<Contraction>();
  const std::size_t batch = c.lhs_batch.size();
  const std::size_t first = now.graph.types[product.operands[0]].rank() - c.lhs_contracted.size();
  return permutation == join(sequence(0, batch), sequence(first, permutation.size() - first),
                             sequence(batch, first - batch));
}

Replacement fold_layout(const Rewriting& now, const Instruction& instruction) {
  const Op op = instruction.operation.op;
  if (op == Op::dot) return Values{direct_product(now, instruction, false)};
  if (op == Op::reshape) {
    Id source = instruction.operands[0];
    while (const Instruction* earlier = now.producer(source, op)) source = earlier->operands[0];
    return Values{reshape(now.table[source], instruction.operation.get<Dims>())};
  }
  if (op != Op::transpose) return std::nullopt;
  const auto [source, permutation] = before_transposes(now, instruction.results[0]);
  const Instruction* product = now.producer(instruction.operands[0], Op::dot);
  if (product != nullptr && now.readers(source) == 1 && now.readers(instruction.results[0]) == 1 &&
      swaps_sides(now, *product, permutation))
    return Values{direct_product(now, *product, true)};
  return Values{transpose(now.table[source], permutation)};
}

}  // namespace

Region fold_transposes(const Graph& graph) { return rewrite_graph(graph, &fold_layout); }

}  // namespace systole::detail::passes
