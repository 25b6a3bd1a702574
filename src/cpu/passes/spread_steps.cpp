#include "cpu/passes/spread_steps.hpp"

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/selection.hpp"
#include "cpu/kernels/spread.hpp"
#include "cpu/passes/outline_loops.hpp"
#include "passes/rewrite.hpp"
#include "primitives/interpret.hpp"

namespace systole::detail::cpu {
namespace {

using namespace ir;
using namespace passes;

/// A scan's step, cut into what needs no carry and the rest.
struct StepHalves {
  StepHalves(const Graph& step, const Scan& scan) : body(step) {
    const auto [constants, carry, xs] = cut(body.parameters, scan.constants, scan.carried);
    const auto following = [&](const Ids& roots) {
      return dependents(
          body, map(body.parameters, [&](Id id) { return std::ranges::count(roots, id) > 0; }));
    };
    const Mask in_order = following(carry), by_step = following(xs);
    Mask needed(body.types.size());
    for (const Id id : body.results) needed[id] = true;
    for (const Instruction& each : body.instructions) {
      if (each.results.empty() || !in_order[each.results[0]]) continue;
      for (const Id id : each.operands) needed[id] = true;
    }
    for (const Instruction& each : body.instructions) {
      for (const Id id : each.results) {
        if (needed[id] && by_step[id] && !in_order[id]) handed.push_back(id);
      }
    }
    independent = excerpt(body, join(constants, xs), handed);
    for (std::size_t i = 0; i < body.results.size(); ++i)
      is_ready.push_back(i >= scan.carried && std::ranges::count(handed, body.results[i]) > 0);
  }

  /// For each step, of the handed values that the scan would not have stored anyway.
  std::size_t further_bytes() const {
    const Ids ready = pick(body.results, is_ready);
    std::size_t bytes = 0;
    for (const Id id : handed)
      bytes += std::ranges::count(ready, id) > 0 ? 0 : body.types[id].bytes();
    return bytes;
  }

  const Graph& body;
  /// From the constants and the xs, it computes the values that are `handed` to the rest.
  Region independent;
  Ids handed;
  /// Which of the scan's results are among them.
  Mask is_ready;
};

/// The elements that the graph's loops and branches compute, if each runs once.
std::int64_t work_in_regions(const Graph& graph) {
  std::int64_t work = 0;
  contains(graph, [&](const Operation& operation) {
    for (const Region& region : operation.regions) {
      for (const Instruction& each : region->instructions)
        work += each.results.empty() ? 0 : region->types[each.results[0]].size();
    }
    return false;
  });
  return work;
}

/// Into how many parts to cut the steps. A loop's length is unknown, so this is only a guess.
std::int64_t part_count(const Graph& step, std::int64_t length) {
  // With so many elements for each iteration, a part is likely to repay waking a thread.
  constexpr std::int64_t kLeastWork = 1 << 19, kPartsPerProcessor = 8;
  const std::int64_t processors = kernels::usable_cpus();
  const std::int64_t most =
      length / kernels::divide_up(kLeastWork, std::max<std::int64_t>(work_in_regions(step), 1));
  return most <= processors ? most : processors * std::min(most / processors, kPartsPerProcessor);
}

/// A scan of so many steps, with no carry.
Region mapped(const Region& step, std::size_t constants, std::int64_t length) {
  Types types = step->parameter_types();
  for (std::size_t i = constants; i < types.size(); ++i) types[i] = stacked(types[i], length);
  return make_region(types, [&](Builder& builder, const Values& v) {
    return builder.apply({Op::scan, Scan{length, constants, 0}, {step}}, v);
  });
}

Replacement spread_scan(const Rewriting& now, const Instruction& instruction,
                        FunctionRef<Subprogram(const Region&)> module_of) {
  constexpr std::size_t kMostFurtherBytes = std::size_t{64} << 20;
  const Operation& operation = instruction.operation;
  if (operation.op != Op::scan || !has_loop(*operation.regions[0])) return std::nullopt;
  const auto& scan = operation.get<Scan>();
  const StepHalves halves(*operation.regions[0], scan);
  const Region& step = halves.independent;
  const std::int64_t parts = part_count(*step, scan.length);
  if (parts < 2 || !has_loop(*step) || !works_on_small_arrays(*step) ||
      halves.further_bytes() > kMostFurtherBytes / scan.length)
    return std::nullopt;

  const std::int64_t steps = kernels::divide_up(scan.length, parts);
  const Subprogram part = module_of(mapped(step, scan.constants, steps));
  const kernels::Spread spread{static_cast<std::int64_t>(scan.constants), steps, part.tuning};
  const Kernel kernel{
      .name = kernels::kSpread, .settings = spread.settings(), .module = part.module};
  const Values operands = now.operands(instruction);
  const auto [constants, carry, xs] = cut(operands, scan.constants, scan.carried);
  const Values rows =
      now.builder.apply({Op::fused, Fusion{kernel}, {mapped(step, scan.constants, scan.length)}},
                        join(constants, xs));

  const Graph& body = halves.body;
  Values table(body.types.size());
  Graph::write(table, halves.handed, rows);
  Values ready = Graph::read(table, pick(body.results, halves.is_ready));
  const Ids others = pick(body.results, invert(halves.is_ready));
  if (others.empty()) return ready;
  const Region rest = excerpt(body, join(body.parameters, halves.handed), others);
  return merge(halves.is_ready, ready,
               now.builder.apply({Op::scan, scan, {rest}}, join(operands, rows)));
}

}  // namespace

Region spread_steps(const Region& graph, FunctionRef<Subprogram(const Region&)> module_of) {
  if (kernels::usable_cpus() < 2 || !contains(*graph, Op::scan) || !kernels_run()) return graph;
  const auto rule = [&](const Rewriting& now, const Instruction& each) {
    return spread_scan(now, each, module_of);
  };
  return rewrite_graph(*graph, rule, Order::outer_first);
}

}  // namespace systole::detail::cpu
