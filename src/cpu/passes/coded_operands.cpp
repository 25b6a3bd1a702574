#include "cpu/passes/coded_operands.hpp"

#include "primitives/ops.hpp"

namespace systole::detail::cpu {
namespace {

using namespace ir;
using namespace passes;

Id behind_reshapes(const Uses& uses, Id id) {
  while (const Instruction* earlier = uses.producer(id, Op::reshape)) id = earlier->operands[0];
  return id;
}

CodedSource behind_conversions(const Graph& graph, const Uses& uses, Id id) {
  id = behind_reshapes(uses, id);
  const Instruction* conversion = uses.producer(id, Op::convert);
  if (conversion == nullptr) return {id};
  const Id earlier = conversion->operands[0];
  const DType from = graph.types[earlier].dtype, to = graph.types[id].dtype;
  if (from == i8) return {behind_reshapes(uses, earlier)};
  if (to == f32 && (from == bf16 || from == f16)) return behind_conversions(graph, uses, earlier);
  if (from != f32 || to != bf16) return {id};
  const CodedSource wide = behind_conversions(graph, uses, earlier);
  const DType dtype = graph.types[wide.values].dtype;
  if (dtype == f16) return {id};
  return {wide.values, dtype == f32};
}

/// `values` with the scales that `factors` repeats along adjacent axes, if it does.
std::optional<CodedSource> with_scales(const Graph& graph, const Uses& uses, Id values,
                                       Id factors) {
  CodedSource source = behind_conversions(graph, uses, values);
  if (graph.types[source.values].dtype != i8) return std::nullopt;
  factors = behind_reshapes(uses, factors);
  // A last group that is not full leaves out the last rows.
  if (const Instruction* cut = uses.producer(factors, Op::slice)) {
    const auto& [start, stop, step] = cut->operation.get<Slice>();
    if (start != Dims(start.size(), 0) || step != Dims(step.size(), 1) ||
        drop(stop, 1) != drop(graph.types[cut->operands[0]].shape, 1))
      return std::nullopt;
    factors = behind_reshapes(uses, cut->operands[0]);
  }
  const Instruction* repetition = uses.producer(factors, Op::broadcast);
  if (repetition == nullptr) return std::nullopt;
  const auto& [shape, axes] = repetition->operation.get<Broadcast>();
  source.group = source.width = 1;
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (std::ranges::count(axes, axis) > 0) {
      if (source.group > 1) source.width *= shape[axis];
    } else if (shape[axis] > 1) {
      if (source.width > 1) return std::nullopt;
      source.group *= shape[axis];
    }
  }
  const CodedSource scales = behind_conversions(graph, uses, repetition->operands[0]);
  const bool is_plain = !scales.is_rounded && is_float(graph.types[scales.values].dtype);
  source.scales = is_plain ? scales.values : repetition->operands[0];
  return source;
}

/// The operands of a loop or a branch that its regions get unchanged, and their first one's place.
std::pair<std::size_t, std::size_t> fixed_operands(const Instruction& instruction) {
  const Operation& operation = instruction.operation;
  if (operation.op == Op::scan) return {0, operation.get<Scan>().constants};
  if (operation.op == Op::while_loop) return {0, operation.get<While>().constants};
  if (operation.op == Op::cond) return {1, instruction.operands.size() - 1};
  return {0, 0};
}

bool is_only_multiplied(const Graph& graph, Id id);

bool regions_only_multiply(const Instruction& instruction, std::size_t operand) {
  const auto [first, count] = fixed_operands(instruction);
  return operand >= first && operand < first + count &&
         std::ranges::all_of(
             instruction.operation.regions,
             [&, at = operand - first](auto& each) {
               return is_only_multiplied(*each, each->parameters[at]);
             });
}

bool is_only_multiplied(const Graph& graph, Id id) {
  for (const Instruction& each : graph.instructions) {
    for (std::size_t i = 0; i < each.operands.size(); ++i) {
      if (each.operands[i] != id || each.operation.op == Op::dot) continue;
      if (each.operation.op == Op::reshape ? !is_only_multiplied(graph, each.results[0])
                                           : !regions_only_multiply(each, i))
        return false;
    }
  }
  return std::ranges::count(graph.results, id) == 0;
}

Replacement sink_into(const Rewriting& now, const Instruction& instruction) {
  constexpr std::int64_t kLeastSize = 1 << 14;
  const auto [first, fixed] = fixed_operands(instruction);
  const Ids given = drop(instruction.operands, first);
  // `keep_roundings` hides a product that enters a region, where it might be added.
  const Ids unhidden = map(given, [&](Id id) {
    const Instruction* hiding = now.producer(id, Op::opaque);
    return hiding == nullptr ? id : hiding->operands[0];
  });
  Mask sinks(given.size());
  Ids sources;
  const auto add = [&](Id id) {
    if (std::ranges::count(sources, id) == 0) sources.push_back(id);
  };
  for (std::size_t i = 0; i < fixed; ++i) {
    const Type& type = now.graph.types[given[i]];
    if (!is_float(type.dtype) || type.dtype == f64 || type.size() < kLeastSize) continue;
    const CodedSource source = coded_source(now.graph, now, unhidden[i]);
    sinks[i] = now.graph.types[source.values].bytes() < type.bytes() &&
               regions_only_multiply(instruction, first + i);
    if (sinks[i]) add(source.values);
    if (sinks[i] && source.scales) add(*source.scales);
  }
  if (sources.empty()) return std::nullopt;
  Mask stays = sinks;
  stays.flip();
  const Region widening = excerpt(now.graph, sources, pick(unhidden, sinks));
  Operation operation = instruction.operation;
  for (Region& region : operation.regions) {
    const Types types = join(widening->parameter_types(), pick(region->parameter_types(), stays));
    region = sink_widenings(*make_region(types, [&](Builder& builder, const Values& v) {
      const Values wide = spread(builder.inline_graph(*widening, take(v, sources.size())), sinks);
      Values arguments = spread(drop(v, sources.size()), stays);
      for (std::size_t i = 0; i < fixed; ++i) arguments[i] = sinks[i] ? wide[i] : arguments[i];
      return builder.inline_graph(*region, arguments);
    }));
  }
  const std::size_t constants = fixed - count(sinks) + sources.size();
  if (auto* scan = std::get_if<Scan>(&operation.attributes)) scan->constants = constants;
  if (auto* loop = std::get_if<While>(&operation.attributes)) loop->constants = constants;
  const Ids operands = join(take(instruction.operands, first), sources, pick(given, stays));
  return now.builder.apply(operation, Graph::read(now.table, operands));
}

}  // namespace

CodedSource coded_source(const Graph& graph, const Uses& uses, Id id) {
  const CodedSource plain = behind_conversions(graph, uses, id);
  const Instruction* product = uses.producer(plain.values, Op::multiply);
  if (product == nullptr || plain.is_rounded || graph.types[plain.values].dtype != f32)
    return plain;
  const Id x = product->operands[0], y = product->operands[1];
  const std::optional<CodedSource> scaled = with_scales(graph, uses, x, y);
  return scaled ? *scaled : with_scales(graph, uses, y, x).value_or(plain);
}

Region sink_widenings(const Graph& graph) {
  return rewrite_graph(graph, &sink_into, Order::outer_first);
}

}  // namespace systole::detail::cpu
