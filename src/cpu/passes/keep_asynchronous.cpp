#include "cpu/passes/keep_asynchronous.hpp"

#include "cpu/kernels/registry.hpp"
#include "primitives/ops.hpp"

namespace systole::detail::cpu {

ir::Region keep_asynchronous(const ir::Graph& graph) {
  // Each kernel is counted as -1.
  const auto size = 1024 + static_cast<std::int64_t>(ir::instruction_count(graph));
  ir::Graph longer =
      *ir::make_region(graph.parameter_types(), [&](ir::Builder& builder, const ir::Values& v) {
        const ir::Value places = ir::iota(builder, {i32, {size}}, 0);
        const ir::KernelCall nothing{ir::Kernel{kernels::kNothing}, ir::Type{f32, {0}}};
        const ir::Values kept = builder.apply({ir::Op::kernel, nothing}, {places * places});
        return ir::join(builder.inline_graph(graph, v), kept);
      });
  longer.results.pop_back();
  return std::make_shared<const ir::Graph>(std::move(longer));
}

}  // namespace systole::detail::cpu
