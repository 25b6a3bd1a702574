#include "systole/devices.hpp"

#include "array/fuse.hpp"
#include "pjrt/client.hpp"

namespace systole {

std::vector<Device> devices() {
  const auto& client = detail::pjrt::client();
  return detail::ir::map(client.devices(), [&](PJRT_Device* device) {
    return Device{client.platform_name(), client.id_of(device), client.kind_of(device)};
  });
}

PluginInfo plugin_info() {
  const auto& plugin = detail::pjrt::client().plugin();
  return {plugin.path(), plugin.version().major_version, plugin.version().minor_version,
          detail::kernels_run()};
}

}  // namespace systole
