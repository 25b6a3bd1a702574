#include "passes/avoid_xla_faults.hpp"
#include "passes/hiding.hpp"

namespace systole::detail::passes {
namespace {

using namespace ir;

/// What the simplifier may learn about a value, as a set of bits.
using Traits = unsigned;
/// Constants are gathered: (x + a) + b, (x * a) * b, x + 0.
constexpr Traits kConstant = 1;
/// The laws of powers are used: log(exp(x)), exp(x) * exp(y), sqrt(x) * sqrt(x), (x / y) / z.
constexpr Traits kPower = 2;
/// It is taken to be at least 0, though it may be NaN or wrap round: abs(x * x), sqrt(x * x).
constexpr Traits kPositive = 4;
/// A product with it becomes a choice, which drops a NaN.
constexpr Traits kFlag = 8;

Traits traits_of(const Graph& graph, const Instruction& instruction,
                 const std::vector<Traits>& known) {
  const auto& [operation, operands, results] = instruction;
  const Op op = operation.op;
  if (op == Op::opaque || !operation.regions.empty()) return 0;
  Traits all = kConstant, some = 0;
  for (const Id id : operands) all &= known[id], some |= known[id];
  Traits traits = passes_elements_on(graph, instruction) ? all | (some & ~kConstant) : all;
  if (is_one_of(op, {Op::exp, Op::power, Op::sqrt, Op::rsqrt, Op::divide})) traits |= kPower;
  if (is_one_of(op,
                {Op::multiply, Op::abs, Op::exp, Op::power, Op::maximum, Op::minimum, Op::iota}))
    traits |= kPositive;
  if (op == Op::convert && graph.types[operands[0]].dtype == boolean) traits |= kFlag;
  return traits;
}

/// The traits of an operand that a faulty rule for this operation would use.
Traits misused_by(Op op, DType dtype) {
  if (!is_inexact(dtype))
    return is_signed(dtype) && is_one_of(op, {Op::abs, Op::compare, Op::divide, Op::remainder})
               ? kPositive
               : 0;
  if (op == Op::add || op == Op::subtract) return kConstant;
  if (op == Op::multiply) return kConstant | kPower | kFlag;
  if (op == Op::compare) return kPositive;
  if (op == Op::divide) return kPower;
  return is_one_of(op, {Op::log, Op::sqrt, Op::rsqrt, Op::power}) ? kPower | kPositive : 0;
}

Region with_grouping(const Graph& graph, const Mask& constant, Unknown zero) {
  return make_region(graph.parameter_types(), [&](Builder& builder, const Values& parameters) {
    Values table(graph.types.size());
    Graph::write(table, graph.parameters, parameters);
    std::vector<Traits> known(graph.types.size());
    for (const Id id : pick(graph.parameters, constant)) known[id] = kConstant;
    for (const Instruction& instruction : graph.instructions) {
      auto [operation, operands, results] = instruction;
      const Attribution attribution(operation.source);
      // A region's parameters are the last operands, and XLA moves constants into it.
      const Mask fixed = map(operands, [&](Id id) { return (known[id] & kConstant) != 0; });
      for (Region& region : operation.regions) {
        // A rule for derivatives has more parameters, and is not compiled.
        if (region->parameters.size() > fixed.size()) continue;
        region =
            with_grouping(*region, drop(fixed, fixed.size() - region->parameters.size()), zero);
      }
      const Traits traits = traits_of(graph, instruction, known);
      for (const Id id : results) known[id] = traits;
      Values inputs = Graph::read(table, operands);
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        if ((known[operands[i]] & misused_by(operation.op, inputs[i].dtype())) != 0)
          inputs[i] = opaque(inputs[i], zero);
      }
      // A divisor that is constant or broadcast would be inverted, and then 49 / 49 is not 1. This
      // one seems to vary with the dividend.
      if (operation.op == Op::divide && is_inexact(inputs[0].dtype()))
        inputs[1] = select(is_nan(inputs[0]), inputs[0], inputs[1]);
      Graph::write(table, results, builder.apply(operation, inputs));
    }
    return Graph::read(table, graph.results);
  });
}

}  // namespace

Region keep_grouping(const Graph& graph, Unknown zero) {
  return with_grouping(graph, Mask(graph.parameters.size()), zero);
}

}  // namespace systole::detail::passes
