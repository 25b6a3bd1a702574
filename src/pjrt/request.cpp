#include "pjrt/request.hpp"

#include <protozero/pbf_writer.hpp>

namespace systole::detail::pjrt {
namespace {

constexpr std::string_view kFormat = "mlir";

std::string compile_options(Platform platform, Flags flags, const Assignment& devices) {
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
  if (platform == Platform::cuda) {
    if (const std::string toolkit = cuda_toolkit(); !toolkit.empty())
      flags["xla_gpu_cuda_data_dir"] = toolkit;
  }
  for (const auto& [name, setting] : flags) {
    protozero::pbf_writer entry(options, /*env_option_overrides*/ 7);
    entry.add_string(/*key*/ 1, name);
    protozero::pbf_writer value(entry, /*value*/ 2);
    if (const auto* text = std::get_if<std::string>(&setting)) value.add_string(1, *text);
    if (const auto* truth = std::get_if<bool>(&setting)) value.add_bool(2, *truth);
    if (const auto* number = std::get_if<std::int64_t>(&setting)) value.add_int64(3, *number);
  }
  return bytes;
}

}  // namespace

// The plugin only reads the code. Its pointer is not const because other calls write there.
Request::Request(Platform platform, std::string_view module, const Flags& flags,
                 const Assignment& devices)
    : program({.code = const_cast<char*>(module.data()),
               .code_size = module.size(),
               .format = kFormat.data(),
               .format_size = kFormat.size()}),
      options(compile_options(platform, flags, devices)) {}

}  // namespace systole::detail::pjrt
