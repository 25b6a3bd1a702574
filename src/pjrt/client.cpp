#include "pjrt/client.hpp"

#include "pjrt/block_cache.hpp"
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

std::vector<PJRT_NamedValue> options_for(Platform platform) {
  std::vector<PJRT_NamedValue> options;
  if (platform == Platform::cpu) {
    options.emplace_back(option("cpu_device_count", PJRT_NamedValue_kInt64)).int64_value = 1;
  } else if (platform == Platform::cuda) {
    options.emplace_back(option("preallocate", PJRT_NamedValue_kBool)).bool_value = false;
  }
  return options;
}

}  // namespace

Client::Client(Platform platform, const Plugin& plugin) : platform_(platform), plugin_(plugin) {
  const profile::Span span(profile::Category::start, "start devices");
  if (platform == Platform::cpu) cache_blocks_of(plugin_.address());
  if (platform == Platform::cuda) load_cuda_libraries(plugin_.path());
  const std::string doing = platform == Platform::other
                                ? fmt::format("starting {}", plugin.path().string())
                                : fmt::format("starting the {} platform", to_string(platform));
  const std::vector<PJRT_NamedValue> options = options_for(platform);
  handle_ = plugin_
                .call(doing, &PJRT_Api::PJRT_Client_Create,
                      {.create_options = options.data(), .num_options = options.size()})
                .client;
  const auto found =
      plugin_.call(doing, &PJRT_Api::PJRT_Client_AddressableDevices, {.client = handle_});
  devices_.assign(found.addressable_devices,
                  found.addressable_devices + found.num_addressable_devices);
  if (devices_.empty()) fail("{}: its plugin found no device", doing);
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
