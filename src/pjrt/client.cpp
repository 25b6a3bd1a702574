#include "pjrt/client.hpp"

#include <charconv>
#include <cstdlib>
#include <cstring>

#include "pjrt/cluster.hpp"
#include "pjrt/cuda.hpp"
#include "pjrt/diagnosis.hpp"
#include "pjrt/loader.hpp"
#include "pjrt/system.hpp"
#include "profile/span.hpp"

namespace systole::detail::pjrt {
namespace {

// The layout of PJRT's FFI extension, whose header no wheel ships.
struct RegisterHandlerArgs {
  std::size_t struct_size;
  const char* name;
  std::size_t name_size;
  void* handler;
  const char* platform;
  std::size_t platform_size;
  std::uint32_t traits;
};
struct FfiExtension {
  PJRT_Extension_Base base;
  void* register_type;
  void* add_user_data;
  PJRT_Error* (*register_handler)(RegisterHandlerArgs*);
};

PJRT_NamedValue option(std::string_view name, PJRT_NamedValue_Type type) {
  return {.struct_size = PJRT_NamedValue_STRUCT_SIZE,
          .name = name.data(),
          .name_size = name.size(),
          .type = type,
          .value_size = 1};
}

std::int64_t cpu_device_count() {
  constexpr std::int64_t kMost = 256;
  const char* variable = std::getenv("SYSTOLE_CPU_DEVICES");
  const std::string_view text = variable == nullptr || *variable == 0 ? "1" : variable;
  std::int64_t count = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), count);
  if (parsed.ptr != text.data() + text.size() || count < 1 || count > kMost)
    fail("SYSTOLE_CPU_DEVICES must be a whole number from 1 to {}, got {:?}", kMost, text);
  return count;
}

/// `own_gpu` must outlive them.
std::vector<PJRT_NamedValue> options_for(Platform platform, const Cluster& processes,
                                         const std::int64_t& own_gpu, std::int64_t workers) {
  std::vector<PJRT_NamedValue> options;
  const auto add = [&](std::string_view name, PJRT_NamedValue_Type type) -> PJRT_NamedValue& {
    return options.emplace_back(option(name, type));
  };
  if (platform == Platform::cpu)
    add("cpu_device_count", PJRT_NamedValue_kInt64).int64_value =
        workers > 0 ? workers : cpu_device_count();
  if (platform != Platform::cuda) return options;
  add("preallocate", PJRT_NamedValue_kBool).bool_value = false;
  if (processes.size == 1) return options;
  add("node_id", PJRT_NamedValue_kInt64).int64_value = processes.index;
  add("num_nodes", PJRT_NamedValue_kInt64).int64_value = processes.size;
  // Processes that share a host take a GPU each, unless their launcher has shown them only one.
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (processes.size_on_host > 1 && (visible == nullptr || std::strchr(visible, ',') != nullptr))
    add("visible_devices", PJRT_NamedValue_kInt64List).int64_array_value = &own_gpu;
  return options;
}

}  // namespace

Client::Client(Platform platform, const Plugin& plugin, std::int64_t workers)
    : platform_(platform), plugin_(plugin), has_workers_(workers > 0) {
  const profile::Span span(profile::Category::start, "start devices");
  if (platform == Platform::cuda) load_cuda_libraries(plugin_.path());
  const std::string doing = platform == Platform::other
                                ? fmt::format("starting {}", plugin.path().string())
                                : fmt::format("starting the {} platform", to_string(platform));
  const std::int64_t own_gpu = cluster().index_on_host;
  const std::vector<PJRT_NamedValue> options = options_for(platform, cluster(), own_gpu, workers);
  PJRT_Client_Create_Args creation{.create_options = options.data(), .num_options = options.size()};
  // The CPU's plugin has no collectives between processes.
  if (platform != Platform::cpu) cluster().lend_store(creation);
  handle_ = plugin_.call(doing, &PJRT_Api::PJRT_Client_Create, creation).client;
  const auto found =
      plugin_.call(doing, &PJRT_Api::PJRT_Client_AddressableDevices, {.client = handle_});
  devices_.assign(found.addressable_devices,
                  found.addressable_devices + found.num_addressable_devices);
  if (devices_.empty()) fail("{}: its plugin found no device", doing);
  const auto all = plugin_.call(doing, &PJRT_Api::PJRT_Client_Devices, {.client = handle_});
  all_devices_.assign(all.devices, all.devices + all.num_devices);
  std::ranges::sort(all_devices_, {}, [&](PJRT_Device* device) { return id_of(device); });
  for (std::int64_t place = 0; place < std::ssize(all_devices_); ++place) {
    if (std::ranges::count(devices_, all_devices_[place]) > 0) own_places_.push_back(place);
  }
  devices_ = ir::at(all_devices_, own_places_);
}

ir::Dims Client::own_places(std::int64_t count) const {
  const std::int64_t all = std::ssize(all_devices_);
  if (count > all) {
    fail("the mesh needs {} devices, and there {} {}{}", count, all == 1 ? "is" : "are", all,
         platform_ == Platform::cpu ? fmt::format("; set SYSTOLE_CPU_DEVICES={}", count) : "");
  }
  if (count == all) return own_places_;
  if (devices_.size() < all_devices_.size())
    fail("with several processes a mesh must have all {} devices, and this one has {}", all, count);
  return ir::take(own_places_, count);
}

int Client::process_of(PJRT_Device* device) const {
  if (std::ranges::count(devices_, device) > 0) return cluster().index;
  return plugin_
      .call("describing a device", &PJRT_Api::PJRT_DeviceDescription_ProcessIndex,
            {.device_description = describe(device)})
      .process_index;
}

std::string Client::platform_name() const {
  if (platform_ != Platform::other) return std::string(to_string(platform_));
  const auto name =
      plugin_.call("naming the platform", &PJRT_Api::PJRT_Client_PlatformName, {.client = handle_});
  return {name.platform_name, name.platform_name_size};
}

PJRT_DeviceDescription* Client::describe(PJRT_Device* device) const {
  return plugin_
      .call("describing a device", &PJRT_Api::PJRT_Device_GetDescription, {.device = device})
      .device_description;
}

int Client::id_of(PJRT_Device* device) const {
  return plugin_
      .call("describing a device", &PJRT_Api::PJRT_DeviceDescription_Id,
            {.device_description = describe(device)})
      .id;
}

std::string Client::kind_of(PJRT_Device* device) const {
  const auto kind = plugin_.call("describing a device", &PJRT_Api::PJRT_DeviceDescription_Kind,
                                 {.device_description = describe(device)});
  return {kind.device_kind, kind.device_kind_size};
}

Memory Client::memory_of(PJRT_Device* device) const {
  if (platform_ == Platform::cpu) return host_memory();
  try {
    const auto stats = plugin_.call("measuring a device's memory",
                                    &PJRT_Api::PJRT_Device_MemoryStats, {.device = device});
    return {stats.bytes_limit_is_set ? std::optional(stats.bytes_limit) : std::nullopt,
            stats.bytes_in_use};
  } catch (const Error&) {
    return {};  // The function is optional.
  }
}

bool Client::register_handler(std::string_view name, void* handler) const {
  const PJRT_Extension_Base* base = plugin_.extension(PJRT_Extension_Type_FFI);
  if (base == nullptr || base->struct_size < sizeof(FfiExtension)) return false;
  constexpr std::string_view kHost = "Host";
  Padded<RegisterHandlerArgs> padded({.name = name.data(),
                                      .name_size = name.size(),
                                      .handler = handler,
                                      .platform = kHost.data(),
                                      .platform_size = kHost.size()});
  plugin_.check("registering a kernel",
                reinterpret_cast<const FfiExtension*>(base)->register_handler(&padded.args));
  return true;
}

const Client& client() {
  static const Client* const instance = [] {
    const Platform platform = choose_platform();
    try {
      return new Client(platform, plugin_for(platform));
    } catch (const Error& error) {
      throw Error(explain_failure(platform, error.what()));
    }
  }();
  return *instance;
}

}  // namespace systole::detail::pjrt
