#include "passes/expand_outer_products.hpp"

#include "passes/rewrite.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

bool is_outer_product(const Operation& operation) {
  return operation.op == Op::dot && operation.source.derivative &&
         operation.get<Contraction>().lhs_contracted.empty();
}

Replacement expand_product(const Rewriting& now, const Instruction& each) {
  if (!is_outer_product(each.operation)) return std::nullopt;
  const auto& c = each.operation.get<Contraction>();
  const Shape& shape = now.graph.types[each.results[0]].shape;
  const Values operands = now.operands(each);
  const auto factor = [&](Value x, const Dims& batch, bool is_left) {
    const Dims free = other_axes(x.rank(), batch);
    const std::size_t first = is_left ? batch.size() : shape.size() - free.size();
    return broadcast(transpose(x, join(batch, free)), shape,
                     join(sequence(0, batch.size()), sequence(first, free.size())));
  };
  const Value left = factor(operands[0], c.lhs_batch, true);
  return Values{left * factor(operands[1], c.rhs_batch, false)};
}

}  // namespace

Region expand_outer_products(const Region& graph) {
  return contains(*graph, &is_outer_product) ? rewrite_graph(*graph, &expand_product) : graph;
}

}  // namespace systole::detail::passes
