// The plugins that `systole plugins install` knows, and the copies of them on this machine.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "pjrt/discovery.hpp"
#include "systole/devices.hpp"

namespace systole::detail::pjrt {

/// scripts/wheels.txt has each as the download NAME-plugin, with the same folder.
struct Package {
  std::string_view name;
  Platform platform;
  /// NAME-VERSION, under plugins/.
  std::string_view folder;
  /// The plugin itself, within the folder.
  std::string_view library;
};

/// The one to install for the hardware under `root` comes first, and then any that could stand in.
std::vector<Package> packages_for(Platform platform, const std::filesystem::path& root = "/");

/// The folders that may hold plugins/: the one that was installed with this library, then the
/// cache.
std::vector<std::filesystem::path> plugin_homes();

/// Every package in those folders, including the versions that other releases of Systole left.
std::vector<InstalledPlugin> installed_packages();

}  // namespace systole::detail::pjrt
