#include "compile/backend.hpp"

#include "cpu/kernels/selection.hpp"
#include "cpu/kernels/spread.hpp"
#include "cpu/passes/outline_loops.hpp"
#include "cpu/passes/tuning.hpp"
#include "cpu/plugin/compile.hpp"
#include "cpu/plugin/pinned.hpp"
#include "gpu/passes/mark_loops.hpp"

namespace systole::detail::compiler {
namespace {

constexpr auto as_it_is = [](const pjrt::Client&) {};
constexpr auto no_kernel = [](ir::Layer, const ir::Types&, const ir::Dims&) {
  return std::optional<ir::Fusion>();
};
constexpr auto whole_batch = [](const ir::Graph&, std::int64_t size) { return size; };
constexpr auto in_step = [](const ir::Graph&, const ir::Mask&, std::int64_t) {
  return ir::Region();
};

constexpr auto compile_plainly = [](const pjrt::Client& client, const std::string& module,
                                    const ir::Graph*, std::int64_t partitions) {
  return pjrt::compile(module, client, partitions);
};
constexpr auto load_plainly = [](const pjrt::Client& client, pjrt::Serialized code) {
  return std::make_shared<const pjrt::Executable>(client, code);
};

constexpr Backend without_kernels(const Passes& (*passes)()) noexcept {
  return {as_it_is, passes, "",    no_kernel,       whole_batch,
          in_step,  0,      false, compile_plainly, load_plainly};
}

constexpr Backend kGeneric = without_kernels(generic_passes), kTpu = without_kernels(tpu_passes);

constexpr Backend kGpu{
    .prepare = as_it_is,
    .passes = gpu_passes,
    .preamble = "",
    .kernel_for = no_kernel,
    .batch_tile = whole_batch,
    .mark_loops = gpu::mark_loops,
    .loop_tile = 0,
    .is_bound_by_cache = false,
    .compile = compile_plainly,
    .load = load_plainly,
};

constexpr Backend kCpu{
    .prepare = [](const pjrt::Client& client) { cpu::patch_plugin(client.plugin()); },
    .passes = cpu_passes,
    .preamble = cpu::kAvoidsFaults,
    .kernel_for = cpu::kernel_for,
    .batch_tile = cpu::batch_tile,
    .mark_loops = in_step,
    .loop_tile = 1 << 18,
    .is_bound_by_cache = true,
    .compile =
        [](const pjrt::Client& client, const std::string& module, const ir::Graph* source,
           std::int64_t partitions) {
          if (source == nullptr) return cpu::compile_module(module, client, partitions);
          kernels::compile_subprograms(*source);
          return cpu::compile_module(module, client, partitions, cpu::tuning_for(*source));
        },
    .load =
        [](const pjrt::Client& client, pjrt::Serialized code) {
          cpu::kernels_run();  // The code may call them, so they must be registered.
          return load_plainly(client, code);
        },
};

constexpr Backend kCpuMesh = [] {
  Backend backend = without_kernels(cpu_passes);
  // The indices of `lookup_lstm` are time-major, so they cannot be cut by the batch.
  backend.kernel_for = [](ir::Layer layer, const ir::Types& operands, const ir::Dims& settings) {
    return layer == ir::Layer::lookup_lstm ? std::nullopt
                                           : cpu::kernel_for(layer, operands, settings);
  };
  return backend;
}();

}  // namespace

constinit const Backend kPortable = without_kernels(portable_passes);

const Backend& backend_for(pjrt::Platform compiler) {
  if (compiler == pjrt::Platform::cpu) return kCpu;
  if (compiler == pjrt::Platform::cuda) return kGpu;
  return compiler == pjrt::Platform::tpu ? kTpu : kGeneric;
}

const Backend& on_mesh(const Backend& backend) {
  return &backend == &kCpu || &backend == &kCpuMesh ? kCpuMesh : kPortable;
}

const Backend& process_backend() {
  static const Backend& backend = []() -> const Backend& {
    const Backend& found = backend_for(pjrt::client().compiler());
    found.prepare(pjrt::client());
    return found;
  }();
  return backend;
}

const pjrt::Client& client() {
  process_backend();
  return pjrt::client();
}

std::shared_ptr<const pjrt::Executable> compile_module(const std::string& module,
                                                       const pjrt::Client& on,
                                                       std::int64_t partitions) {
  return backend_for(on.compiler()).compile(on, module, nullptr, partitions);
}

}  // namespace systole::detail::compiler
