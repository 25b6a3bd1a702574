#include "systole/devices.hpp"

#include <fmt/core.h>

#include "commands.hpp"

namespace commands {
namespace {

void list_devices() {
  for (const systole::Device& device : systole::devices()) {
    fmt::print("{}:{}  {}\n", device.platform, device.id, device.kind);
  }
  const systole::PluginInfo plugin = systole::plugin_info();
  fmt::print("plugin: {} (PJRT {}.{})\ntuned kernels: {}\n", plugin.path, plugin.major_version,
             plugin.minor_version, plugin.tuned_kernels ? "yes" : "no");
}

}  // namespace

void add_devices_command(CLI::App& app) {
  app.add_subcommand("devices", "List the devices that programs will run on")
      ->callback(list_devices);
}

}  // namespace commands
