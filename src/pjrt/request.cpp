#include "pjrt/request.hpp"

#include <protozero/pbf_writer.hpp>

namespace systole::detail::pjrt {
namespace {

constexpr std::string_view kFormat = "mlir";

std::string compile_options(Platform platform, Tuning tuning, const Assignment& devices,
                            const Workarounds& workarounds) {
  std::string bytes;
  protozero::pbf_writer options(bytes);
  {
    protozero::pbf_writer build(options, /*executable_build_options*/ 3);
    build.add_int64(/*device_ordinal*/ 1, -1);
    build.add_int64(/*num_replicas*/ 4, 1);
    build.add_int64(/*num_partitions*/ 5, std::max<std::int64_t>(std::ssize(devices.ids), 1));
    if (devices.is_partitioned) {
      build.add_bool(/*use_spmd_partitioning*/ 6, true);
      build.add_bool(/*allow_spmd_sharding_propagation_to_output*/ 12, true);
      build.add_bool(/*use_shardy_partitioner*/ 19, true);
    }
    if (!devices.ids.empty()) {
      protozero::pbf_writer assignment(build, /*device_assignment*/ 9);
      assignment.add_int32(/*replica_count*/ 1, 1);
      assignment.add_int64(/*computation_count*/ 2, std::ssize(devices.ids));
      for (const std::int64_t id : devices.ids)
        protozero::pbf_writer(assignment, /*computation_devices*/ 3).add_int64(/*ids*/ 1, id);
    }
  }
  if (devices.is_portable) options.add_bool(/*compile_portable_executable*/ 4, true);
  const auto set_flag = [&]<class T>(const char* name, const T& setting) {
    protozero::pbf_writer entry(options, /*env_option_overrides*/ 7);
    entry.add_string(/*key*/ 1, name);
    protozero::pbf_writer value(entry, /*value*/ 2);
    if constexpr (std::is_integral_v<T>) {
      value.add_int64(std::is_same_v<T, bool> ? 2 : 3, setting);
    } else {
      value.add_string(1, setting);
    }
  };
  // The fast min and max drop NaN.
  if (platform == Platform::cpu) set_flag("xla_cpu_enable_fast_min_max", false);
  if (tuning.wide_vectors) set_flag("xla_cpu_prefer_vector_width", 512);
  if (tuning.older_generator || workarounds.contains(Workaround::no_atan2_folding))
    set_flag("xla_cpu_use_fusion_emitters", false);
  if (const std::string passes = disabled_passes(workarounds); !passes.empty())
    set_flag("xla_disable_hlo_passes", passes);
#ifdef __x86_64__
  if (workarounds.contains(Workaround::no_fused_multiply_add)) set_flag("xla_cpu_max_isa", "AVX");
#endif
  if (platform == Platform::cuda) {
    if (const std::string toolkit = cuda_toolkit(); !toolkit.empty())
      set_flag("xla_gpu_cuda_data_dir", toolkit);
  }
  return bytes;
}

}  // namespace

// The plugin only reads the code. Its pointer is not const because other calls write there.
Request::Request(Platform platform, std::string_view module, Tuning tuning,
                 const Assignment& devices, const Workarounds& workarounds)
    : program({.code = const_cast<char*>(module.data()),
               .code_size = module.size(),
               .format = kFormat.data(),
               .format_size = kFormat.size()}),
      options(compile_options(platform, tuning, devices, workarounds)) {}

}  // namespace systole::detail::pjrt
