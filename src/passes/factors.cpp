#include "passes/factors.hpp"

#include "primitives/kind.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

Dims without(Dims names, const Dims& whole) {
  for (const std::int64_t axis : whole) names[axis] = Factors::kNone;
  return names;
}

Factors product_factors(const Contraction& c, const Types& operands, std::size_t rank) {
  auto next = static_cast<std::int64_t>(c.lhs_batch.size());
  const auto names_of = [&](const Type& type, const Dims& batch, const Dims& contracted) {
    Dims names(type.rank());
    for (std::int64_t i = 0; i < std::ssize(batch); ++i) names[batch[i]] = i;
    for (std::size_t i = 0; i < contracted.size(); ++i)
      names[contracted[i]] = static_cast<std::int64_t>(rank + i);
    for (const std::int64_t axis : other_axes(type.rank(), join(batch, contracted)))
      names[axis] = next++;
    return names;
  };
  return {{names_of(operands[0], c.lhs_batch, c.lhs_contracted),
           names_of(operands[1], c.rhs_batch, c.rhs_contracted)},
          {sequence(0, rank)}};
}

Factors convolution_factors(const Convolution& c) {
  constexpr std::int64_t kGroups = 0, kBatch = 1, kInputs = 2, kOutputs = 3;
  const Dims spatial(c.stride.size(), Factors::kNone);
  return {{join(Dims{kGroups, kBatch}, spatial, Dims{kInputs}),
           join(Dims{kGroups}, spatial, Dims{kInputs, kOutputs})},
          {join(Dims{kGroups, kBatch}, spatial, Dims{kOutputs})}};
}

/// Those of the operand, the starts and the values.
std::vector<Dims> window_factors(const Windows& w, const Type& operand, const Type& starts) {
  const Dims indexed(w.sizes.size(), Factors::kNone), listed = sequence(0, starts.rank() - 1);
  const Dims rest = sequence(listed.size(), operand.rank() - w.batch_rank - indexed.size());
  return {join(sequence(0, w.batch_rank), indexed, rest), join(listed, Dims{Factors::kNone}),
          join(listed, indexed, rest)};
}

}  // namespace

std::optional<Factors> factors_of(const Graph& graph, const Instruction& instruction) {
  const Operation& operation = instruction.operation;
  const Types operands = Graph::read(graph.types, instruction.operands);
  const Types results = Graph::read(graph.types, instruction.results);
  if (operands.empty() || results.empty()) return std::nullopt;
  const std::size_t rank = operands[0].rank();
  const auto alike_but = [&](const Dims& whole) {
    const Dims names = without(sequence(0, rank), whole);
    return Factors{{operands.size(), names}, {results.size(), names}};
  };
  const auto last = [&](std::size_t count) { return sequence(rank - count, count); };
  switch (operation.op) {
    case Op::broadcast:
      return Factors{{operation.get<Broadcast>().axes}, {sequence(0, results[0].rank())}};
    case Op::transpose:
      return Factors{{sequence(0, rank)}, {operation.get<Dims>()}};
    case Op::reduce_sum:
    case Op::reduce_max:
    case Op::reduce_min:
      return Factors{{sequence(0, rank)}, {other_axes(rank, operation.get<Dims>())}};
    case Op::slice:
    case Op::pad:
    case Op::concatenate: {
      Dims changed = sequence(0, rank);
      std::erase_if(changed, [&](auto i) { return operands[0].shape[i] == results[0].shape[i]; });
      return alike_but(changed);
    }
    case Op::reverse:
    case Op::argsort:
      return alike_but(operation.get<Dims>());
    case Op::cumulative:
      return alike_but({operation.get<Accumulation>().axis});
    case Op::argtop:
    case Op::fft:
      return alike_but(last(1));
    case Op::triangular_solve: {
      const Dims right_side = without(sequence(0, rank), {last(2)[0]});
      return Factors{{without(sequence(0, rank), last(2)), right_side}, {right_side}};
    }
    case Op::dot:
      return product_factors(operation.get<Contraction>(), operands, results[0].rank());
    case Op::convolution:
      return convolution_factors(operation.get<Convolution>());
    case Op::gather:
    case Op::scatter: {
      const auto all = window_factors(operation.get<Windows>(), operands[0], operands[1]);
      if (operation.op == Op::scatter) return Factors{all, {all[0]}};
      return Factors{take(all, 2), {all[2]}};
    }
    default:
      break;
  }
  const auto is_alike = [&](const Type& type) { return type.shape == results[0].shape; };
  if (is_elementwise(operation.op) && std::ranges::all_of(operands, is_alike)) return alike_but({});
  return std::nullopt;
}

}  // namespace systole::detail::passes
