// Compiling against a description of the hardware, with no client.
#include <mutex>
#include <span>

#include "pjrt/gpu_models.hpp"
#include "pjrt/loader.hpp"
#include "pjrt/request.hpp"
#include "pjrt/target.hpp"
#include "profile/span.hpp"

namespace systole::detail::pjrt {
namespace {

PJRT_NamedValue option(std::string_view name, PJRT_NamedValue_Type type, std::size_t size) {
  return {.struct_size = PJRT_NamedValue_STRUCT_SIZE,
          .name = name.data(),
          .name_size = name.size(),
          .type = type,
          .value_size = size};
}

PJRT_NamedValue text_option(std::string_view name, std::string_view text) {
  PJRT_NamedValue value = option(name, PJRT_NamedValue_kString, text.size());
  value.string_value = text.data();
  return value;
}

const PJRT_TopologyDescription* create(const Plugin& plugin, const Target& target,
                                       std::string_view name,
                                       const std::vector<PJRT_NamedValue>& options) {
  return plugin
      .call(fmt::format("describing the target {}", to_string(target)),
            &PJRT_Api::PJRT_TopologyDescription_Create,
            {.topology_name = name.data(),
             .topology_name_size = name.size(),
             .create_options = options.data(),
             .num_options = options.size()})
      .topology;
}

const PJRT_TopologyDescription* describe_gpu(const Plugin& plugin, const Target& target) {
  const auto models = gpu_models(plugin.path());
  const auto model = models.find(target.chip);
  if (model != models.end()) {
    return create(
        plugin, target, "",
        {text_option("target_config", model->second), text_option("topology", target.topology)});
  }
  std::string known;
  for (const auto& [chip, description] : models) known += ' ' + chip;
  fail("the CUDA plugin does not describe a GPU {:?}; compile on one, with no target{}{}",
       target.chip, known.empty() ? "" : ", or choose one of", known);
}

const PJRT_TopologyDescription* describe_tpu(const Plugin& plugin, const Target& target) {
  static constexpr std::array<std::int64_t, 3> kOneChip{1, 1, 1};
  std::vector<PJRT_NamedValue> options;
  if (target.topology == "1x1" || target.topology == "1x1x1") {
    options.emplace_back(option("chips_per_host_bounds", PJRT_NamedValue_kInt64List, 3))
        .int64_array_value = kOneChip.data();
  }
  const std::string_view prefix = target.chip.starts_with('v') ? "" : "tpu";
  return create(plugin, target, fmt::format("{}{}:{}", prefix, target.chip, target.topology),
                options);
}

/// Descriptions are kept for good, as code may refer to them.
const PJRT_TopologyDescription* topology_of(const Plugin& plugin, const Target& target) {
  static std::mutex mutex;
  static auto* const known = new std::map<std::string, const PJRT_TopologyDescription*>;
  const std::scoped_lock lock(mutex);
  const PJRT_TopologyDescription*& topology = (*known)[to_string(target)];
  if (topology == nullptr)
    topology = (target.platform == Platform::tpu ? describe_tpu : describe_gpu)(plugin, target);
  return topology;
}

ir::Dims device_ids(const Plugin& plugin, const PJRT_TopologyDescription* topology) {
  constexpr std::string_view kDoing = "describing the target's devices";
  const auto all = plugin.call(kDoing, &PJRT_Api::PJRT_TopologyDescription_GetDeviceDescriptions,
                               {.topology = topology});
  ir::Dims ids;
  for (PJRT_DeviceDescription* device : std::span(all.descriptions, all.num_descriptions)) {
    ids.push_back(
        plugin.call(kDoing, &PJRT_Api::PJRT_DeviceDescription_Id, {.device_description = device})
            .id);
  }
  std::ranges::sort(ids);
  return ids;
}

}  // namespace

Code compile_offline(const Target& target, std::string_view module, std::int64_t partitions) {
  const Plugin& plugin = plugin_for(target.platform);
  Target machine = target;
  // Slices, hosts in each, and GPUs in each.
  if (target.platform == Platform::cuda)
    machine.topology = fmt::format("1x1x{}", std::max<std::int64_t>(partitions, 1));
  const PJRT_TopologyDescription* topology = topology_of(plugin, machine);
  const ir::Dims ids = device_ids(plugin, topology);
  if (partitions > std::ssize(ids)) {
    fail("the mesh needs {} devices, and {} has {}; give the target a larger topology", partitions,
         to_string(target), ids.size());
  }
  const Request request(target.platform, module, {}, {ir::take(ids, partitions), partitions > 0});
  profile::Span span(profile::Category::compile, "compile");
  span.note("target", to_string(target));
  return {plugin, plugin
                      .call(fmt::format("compiling a program for {}", to_string(target)),
                            &PJRT_Api::PJRT_Compile,
                            {.topology = topology,
                             .program = &request.program.args,
                             .compile_options = request.options.data(),
                             .compile_options_size = request.options.size()})
                      .executable};
}

}  // namespace systole::detail::pjrt
