#include "array/fuse.hpp"

#include "array/apply.hpp"
#include "array/trace.hpp"
#include "cpu/kernels/registry.hpp"
#include "pjrt/executable.hpp"
#include "stablehlo/emit.hpp"

namespace systole::detail {
namespace {

bool probe_adds_one(const pjrt::Client& client) {
  const ir::Type type{f32, {1}};
  const ir::Region meaning = ir::make_region(
      {type}, [](ir::Builder&, const ir::Values& v) { return ir::Values{v[0] + 1}; });
  const ir::Region probe = ir::make_region({type}, [&](ir::Builder& builder, const ir::Values& v) {
    return builder.apply({ir::Op::fused, ir::Fusion{ir::Kernel{kernels::kProbe}}, {meaning}}, v);
  });
  float value = 1;
  const pjrt::Executable program(client, pjrt::Request(client.platform(), stablehlo::emit(*probe)));
  program.run({std::make_shared<const pjrt::Buffer>(client, type, &value)})[0]->copy_to_host(
      type, &value);
  return value == 2;
}

bool register_kernels(const pjrt::Client& client) {
  if (client.platform() != pjrt::Platform::cpu) return false;
  try {
    for (const auto& [name, function] : kernels::handlers()) {
      if (!client.register_handler(name, function)) return false;
    }
    return probe_adds_one(client);
  } catch (const Error&) {
    // A plugin with another FFI version still runs the definitions; `plugin_info` tells of it.
    return false;
  }
}

}  // namespace

bool kernels_run() {
  static const bool run = register_kernels(pjrt::client());
  return run;
}

bool kernels_wanted() { return trace_options().tuned_kernels && kernels_run(); }

Arrays fuse(std::string_view operation, FunctionRef<Arrays(const Arrays&)> definition,
            const Arrays& operands, const ir::Fusion& fusion, bool worthwhile) {
  const auto suits = [](const Array& x) {
    return (x.dtype() == f32 || x.dtype() == i32) && x.size() > 0;
  };
  if (!worthwhile || !std::all_of(operands.begin(), operands.end(), suits) || !kernels_wanted()) {
    const Arrays results = definition(operands);
    return ir::take(results, results.size() - fusion.saved);
  }
  const Traced traced = trace(operation, ir::map(operands, type_of),
                              [&](const Arrays& leaves) { return flatten(definition(leaves)); },
                              {.bake_literals = true, .tuned_kernels = false});
  return apply_many(operation, operands, [&](ir::Builder& builder, const ir::Values& v) {
    return builder.apply({ir::Op::fused, fusion, {traced.graph}}, v);
  });
}

}  // namespace systole::detail
