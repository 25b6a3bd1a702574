#include "cpu/passes/elementary_kernels.hpp"

#include "cpu/kernels/elementary.hpp"
#include "cpu/passes/kernel_calls.hpp"
#include "cpu/passes/repetitions.hpp"
#include "passes/hiding.hpp"

namespace systole::detail::cpu {
namespace {

using namespace passes;
using ir::Op;
using kernels::Elementary;

/// The dtypes in which XLA vectorises a function.
enum class Vectorised : std::uint8_t { never, in_f32, always };

struct SlowFunction {
  Op op;
  Elementary kernel;
  Vectorised by_xla = Vectorised::never;
};

// `pow` stays the C library's, which is exact wherever the result can be.
constexpr std::array kSlowFunctions{
    SlowFunction{Op::sin, Elementary::sin},
    SlowFunction{Op::cos, Elementary::cos},
    SlowFunction{Op::tan, Elementary::tan},
    SlowFunction{Op::asin, Elementary::asin},
    SlowFunction{Op::acos, Elementary::acos},
    SlowFunction{Op::atan, Elementary::atan},
    SlowFunction{Op::atan2, Elementary::atan2},
    SlowFunction{Op::remainder, Elementary::fmod},
    SlowFunction{Op::sinh, Elementary::sinh},
    SlowFunction{Op::cosh, Elementary::cosh},
    SlowFunction{Op::asinh, Elementary::asinh},
    SlowFunction{Op::acosh, Elementary::acosh},
    SlowFunction{Op::atanh, Elementary::atanh},
    SlowFunction{Op::log1p, Elementary::log1p},
    SlowFunction{Op::cbrt, Elementary::cbrt},
    SlowFunction{Op::lgamma, Elementary::lgamma},
    SlowFunction{Op::log, Elementary::log, Vectorised::in_f32},
    SlowFunction{Op::erf, Elementary::erf, Vectorised::in_f32},
    SlowFunction{Op::expm1, Elementary::expm1, Vectorised::in_f32},
    SlowFunction{Op::exp, Elementary::exp, Vectorised::always},
};

const SlowFunction* slow_function(Op op) {
  const auto* found = std::ranges::find(kSlowFunctions, op, &SlowFunction::op);
  return found == kSlowFunctions.end() ? nullptr : found;
}

/// `keep_roundings` has hidden what is now a kernel's result, which is rounded anyway.
Replacement unhidden(const Rewriting& now, const ir::Instruction& instruction) {
  if (instruction.operation.op != Op::opaque ||
      now.producer(instruction.operands[0], Op::kernel) == nullptr)
    return std::nullopt;
  return now.operands(instruction);
}

Replacement elementary_by_kernel(const Rewriting& now, const ir::Instruction& instruction) {
  ir::Values v = now.operands(instruction);
  const auto call = [&](Elementary function) {
    return ir::Values{call_kernel(
        {.name = kernels::kElementary, .settings = {static_cast<int>(function)}}, v, v[0].shape())};
  };
  if (instruction.operation.op == Op::power) {
    if (uniform_value(now, instruction.operands[0]) != 2) return std::nullopt;
    v = {v[1]};
    return call(Elementary::exp2);
  }
  const SlowFunction* slow = slow_function(instruction.operation.op);
  if (slow == nullptr) return std::nullopt;
  const bool is_vectorised = slow->by_xla == Vectorised::always ||
                             (slow->by_xla == Vectorised::in_f32 && v[0].dtype() == f32);
  if (is_vectorised && !has_short_rows(v[0].type())) return std::nullopt;
  // The kernel would need every copy in memory.
  const Replacement repeated = before_repeating(now, instruction, [&](ir::Value original) {
    v = {original};
    return call(slow->kernel)[0];
  });
  return repeated ? repeated : call(slow->kernel);
}

/// For each value, how many elements its broadcasts give to their readers. XLA takes a sine for
/// cheap, and computes it again for each of those.
std::vector<std::int64_t> repeated_elements(const Rewriting& now) {
  std::vector<std::int64_t> counts(now.graph.types.size());
  for (auto each = now.graph.instructions.rbegin(); each != now.graph.instructions.rend(); ++each) {
    if (!is_one_of(each->operation.op, {Op::broadcast, Op::reshape, Op::opaque})) continue;
    const ir::Id from = each->operands[0], to = each->results[0];
    const auto readers = static_cast<std::int64_t>(now.readers(to));
    counts[from] +=
        each->operation.op == Op::broadcast ? readers * now.graph.types[to].size() : counts[to];
  }
  return counts;
}

}  // namespace

ir::Region use_elementary_kernels(const ir::Region& graph) {
  // Each call cuts a fused loop in two, which takes longer to compile and to launch.
  constexpr std::int64_t kFewestElements = 256, kElementsPerCall = 64;
  std::int64_t calls = 0;
  ir::contains(*graph, [&](const ir::Operation& each) {
    calls += slow_function(each.op) != nullptr ? 1 : 0;
    return false;
  });
  if (calls == 0 && !ir::contains(*graph, Op::power)) return graph;
  const std::int64_t fewest = std::max(kFewestElements, kElementsPerCall * calls);
  std::vector<std::int64_t> repeated;
  const auto repays = [&](const Rewriting& now, const ir::Instruction& each) {
    if (repays_call(*graph, now, each.operands[0], fewest)) return true;
    const SlowFunction* slow = slow_function(each.operation.op);
    if (&now.graph != graph.get() || slow == nullptr || slow->by_xla != Vectorised::never ||
        now.graph.types[each.results[0]].size() < kernels::kLine)
      return false;
    if (repeated.empty()) repeated = repeated_elements(now);
    return repeated[each.results[0]] >= fewest;
  };
  const auto rule = [&](const Rewriting& now, const ir::Instruction& each) -> Replacement {
    if (!is_elementwise(each.operation.op) || !has_float_operands(now, each) || !repays(now, each))
      return std::nullopt;
    return elementary_by_kernel(now, each);
  };
  const ir::Region tuned = with_kernels(graph, rule);
  return tuned == graph ? graph : rewrite_graph(*tuned, &unhidden);
}

}  // namespace systole::detail::cpu
