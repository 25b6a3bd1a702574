#include <bit>
#include <cmath>

#include "passes/avoid_xla_faults.hpp"
#include "passes/hiding.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

/// A product with 1/2, 1/4, ... has nothing to round. One with 1 is dropped, which may leave
/// another.
bool is_exact_factor(std::optional<double> factor) {
  int exponent = 0;
  return factor && std::abs(std::frexp(*factor, &exponent)) == 0.5 && exponent <= 0;
}

/// Whether the machine code for an operation may end in a product, as that of many functions does.
bool may_end_in_product(const Uses& uses, const Instruction& instruction) {
  const auto& [operation, operands, results] = instruction;
  if (operation.op == Op::multiply || operation.op == Op::scale) {
    return !is_exact_factor(uniform_value(uses, operands[0])) &&
           !is_exact_factor(uniform_value(uses, operands[1]));
  }
  // Only a quotient by a power of two becomes a product.
  if (operation.op == Op::divide)
    return std::abs(uniform_value(uses, operands[1]).value_or(0)) <= 1;
  if (operation.op == Op::cumulative) return operation.get<Accumulation>().combine != Op::add;
  // On one device a collective is a copy.
  return kind_of(operation.op) == OpKind::function || kind_of(operation.op) == OpKind::collective;
}

/// XLA may put a region's code in line, so whatever enters one may be added.
bool may_add(const Operation& operation) {
  // Nobody wrote the sums of a derivative, so nobody counts on their roundings.
  if (operation.source.derivative && operation.op == Op::add) return false;
  if (operation.op == Op::cumulative)
    return operation.get<Accumulation>().combine == Op::add && !operation.source.derivative;
  // What a scatter writes is rounded beforehand, since afterwards it would cost the whole array.
  return is_one_of(operation.op, {Op::add, Op::subtract, Op::reduce_sum, Op::scatter}) ||
         (!operation.regions.empty() && operation.op != Op::fused);
}

/// Whether any code looks at the bits of a float.
bool reads_bits(const Graph& graph) {
  return std::ranges::any_of(graph.instructions, [&](const Instruction& each) {
    return (each.operation.op == Op::bitcast && is_float(graph.types[each.operands[0]].dtype)) ||
           std::ranges::any_of(each.operation.regions,
                               [](const Region& region) { return reads_bits(*region); });
  });
}

/// A float may hold the bits of an integer, as in a union. Rounding would flush a small one to 0,
/// and change a negative one, which is a NaN.
bool may_hold_integer(const Graph& graph, const Uses& uses, Id id) {
  const std::optional<double> value = uniform_value(uses, id);
  return is_float(graph.types[id].dtype) &&
         !(value && (std::isinf(*value) || std::isnormal(static_cast<float>(*value)) ||
                     std::bit_cast<std::uint64_t>(*value) == 0));
}

/// With `keeps_bits`, products are rounded before they are mixed with what may be integers.
Region with_roundings(const Graph& graph, Unknown zero, bool keeps_bits, bool is_region) {
  const Uses uses(graph);
  return make_region(graph.parameter_types(), [&](Builder& builder, const Values& parameters) {
    Values table(graph.types.size()), rounded(graph.types.size());
    Graph::write(table, graph.parameters, parameters);
    Mask is_product(graph.types.size());
    const auto round = [&](Id id) {
      if (is_product[id] && !rounded[id]) rounded[id] = opaque(table[id], zero);
      return is_product[id] ? rounded[id] : table[id];
    };
    const auto term = [&](Id id) {
      const bool is_zero = is_float(graph.types[id].dtype) && uniform_value(uses, id) == 0.0;
      return is_zero ? opaque(table[id], zero) : round(id);
    };
    for (const Instruction& instruction : graph.instructions) {
      auto [operation, operands, results] = instruction;
      const Attribution attribution(operation.source);
      if (operation.op != Op::fused) {
        for (Region& region : operation.regions)
          region = with_roundings(*region, zero, keeps_bits, true);
      }
      const bool mixes = keeps_bits && passes_elements_on(graph, instruction) &&
                         std::ranges::any_of(operands, [&](Id id) {
                           return !is_product[id] && may_hold_integer(graph, uses, id);
                         });
      const bool adds = mixes || may_add(operation);
      const Values inputs = adds && operation.op == Op::add ? map(operands, term)
                            : adds                          ? map(operands, round)
                                                            : Graph::read(table, operands);
      Graph::write(table, results, builder.apply(operation, inputs));
      if (adds || results.size() != 1) continue;
      // A processor has no bf16 arithmetic, so each such result is rounded by a conversion.
      const DType dtype = graph.types[results[0]].dtype;
      is_product[results[0]] =
          is_inexact(dtype) && dtype != bf16 &&
          (passes_elements_on(graph, instruction) ? count(Graph::read(is_product, operands)) > 0
                                                  : may_end_in_product(uses, instruction));
    }
    return is_region ? map(graph.results, round) : Graph::read(table, graph.results);
  });
}

}  // namespace

Region keep_roundings(const Graph& graph, Unknown zero) {
  return with_roundings(graph, zero, reads_bits(graph), /*is_region=*/false);
}

}  // namespace systole::detail::passes
