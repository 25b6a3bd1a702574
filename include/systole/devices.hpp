#pragma once

#include <string>
#include <vector>

namespace systole {

struct Device {
  /// "cpu", "cuda" or "tpu"; or what a plugin that was given by path calls itself.
  std::string platform;
  int id = 0;
  /// The maker's name for the chip.
  std::string kind;
};

/// The devices of the chosen platform. Programs run on the first. Throws if the platform's plugin
/// is missing or does not start.
std::vector<Device> devices();

struct PluginInfo {
  std::string path;
  /// The version of the PJRT C API that it speaks.
  int major_version = 0, minor_version = 0;
  /// Whether it runs Systole's tuned CPU kernels. If not, layers run as plain StableHLO.
  bool tuned_kernels = false;
};

PluginInfo plugin_info();

}  // namespace systole
