#include "cpu/passes/keep_asynchronous.hpp"

#include <cmath>

#include "cpu/kernels/concatenate.hpp"
#include "cpu/kernels/registry.hpp"
#include "cpu/kernels/transpose_all.hpp"
#include "passes/hiding.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::cpu {
namespace {

using namespace ir;

/// That of its kernels, in the units of `cost_of`, and infinite if it is not known. XLA does not
/// count its own copies either, so those kernels are left out.
double kernel_work(const Graph& graph) {
  double work = 0;
  for (const auto& [operation, operands, results] : graph.instructions) {
    const Op op = operation.op;
    if (op == Op::kernel || op == Op::fused) {
      const Kernel& kernel =
          op == Op::fused ? operation.get<Fusion>().kernel : operation.get<KernelCall>().kernel;
      if (!kernel.module.empty()) return HUGE_VAL;
      if (kernel.name == kernels::kTranspose || kernel.name == kernels::kConcatenate) continue;
      const auto size = [&](Id id) { return graph.types[id].size(); };
      work +=
          cost_of(op) * static_cast<double>(std::ranges::max(map(join(operands, results), size)));
      continue;
    }
    for (const Region& region : operation.regions) {
      const double once = kernel_work(*region);
      if (once > 0 && op == Op::while_loop) return HUGE_VAL;
      work += once * static_cast<double>(op == Op::scan ? operation.get<Scan>().length + 1 : 1);
    }
  }
  return work;
}

/// XLA counts at least this many operations as long. Each kernel is counted as -1.
std::int64_t long_count(const Graph& graph) {
  return 1024 + static_cast<std::int64_t>(instruction_count(graph));
}

/// Whether it has a step that XLA counts, on so many elements that depend on its parameters.
bool has_arithmetic(const Graph& graph, std::int64_t size) {
  const Mask varies = dependents(graph, Mask(graph.parameters.size(), true));
  return std::ranges::any_of(graph.instructions, [&](const Instruction& each) {
    return passes::is_one_of(each.operation.op,
                             {Op::add, Op::subtract, Op::multiply, Op::divide}) &&
           varies[each.results[0]] && graph.types[each.results[0]].size() >= size;
  });
}

}  // namespace

bool may_block_caller(const Graph& graph) {
  constexpr double kSomeTensOfMicroseconds = 1 << 20;
  return kernel_work(graph) > kSomeTensOfMicroseconds && !has_arithmetic(graph, long_count(graph));
}

Region keep_asynchronous(const Graph& graph) {
  const std::int64_t size = long_count(graph);
  Graph longer = *make_region(graph.parameter_types(), [&](Builder& builder, const Values& v) {
    const Value places = iota(builder, {i32, {size}}, 0);
    const KernelCall nothing{Kernel{kernels::kNothing}, Type{f32, {0}}};
    const Values kept = builder.apply({Op::kernel, nothing}, {places * places});
    return join(builder.inline_graph(graph, v), kept);
  });
  longer.results.pop_back();
  return std::make_shared<const Graph>(std::move(longer));
}

}  // namespace systole::detail::cpu
