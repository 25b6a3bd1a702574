#include "pjrt/discovery.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "ir/fail.hpp"

namespace systole::detail::pjrt {
namespace {

namespace fs = std::filesystem;

struct Description {
  std::string_view name;
  const char* variable;
  std::string_view plugin;
};

constexpr std::array<Description, 4> kPlatforms{{
    {"cpu", "SYSTOLE_CPU_PLUGIN", "xla_cpu_pjrt.so"},
    {"cuda", "SYSTOLE_CUDA_PLUGIN", "xla_cuda_plugin.so"},
    {"tpu", "TPU_LIBRARY_PATH", "libtpu.so"},
    {"other", "SYSTOLE_PLATFORM", "a PJRT plugin"},
}};

const Description& describe(Platform platform) {
  return kPlatforms.at(static_cast<std::size_t>(platform));
}

/// Empty if it is not set.
std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_tpu(const fs::path& pci_device) {
  constexpr std::array<std::string_view, 9> kChips{"0x0027", "0x0056", "0x005e", "0x0062", "0x0063",
                                                   "0x006f", "0x0076", "0x007c", "0x0083"};
  std::string vendor;
  std::string chip;
  std::ifstream(pci_device / "vendor") >> vendor;
  std::ifstream(pci_device / "device") >> chip;
  return vendor == "0x1ae0" && std::find(kChips.begin(), kChips.end(), chip) != kChips.end();
}

/// The folders that may hold plugins/. The cache is the one that scripts/fetch fills.
std::vector<fs::path> homes() {
  std::vector<fs::path> out;
  if (Dl_info self{}; dladdr(kPlatforms.data(), &self) != 0) {
    out.push_back(fs::path(self.dli_fname).parent_path() / "systole");
  }
  if (const fs::path cache = variable("SYSTOLE_CACHE_DIR"); !cache.empty()) {
    out.push_back(cache);
  } else if (const fs::path caches = variable("XDG_CACHE_HOME"); !caches.empty()) {
    out.push_back(caches / "systole");
  } else if (const fs::path home = variable("HOME"); !home.empty()) {
    out.push_back(home / ".cache/systole");
  }
  return out;
}

}  // namespace

std::string_view to_string(Platform platform) { return describe(platform).name; }

bool is_present(Platform platform, const fs::path& root) {
  if (platform == Platform::cpu || platform == Platform::other) return true;
  if (platform == Platform::cuda)
    return is_there(root / "dev/nvidiactl") || is_there(root / "dev/dxg");
  std::error_code ignored;
  const fs::directory_iterator devices(root / "sys/bus/pci/devices", ignored);
  return std::any_of(begin(devices), end(devices), is_tpu);
}

Platform choose_platform(const fs::path& root) {
  const std::string wanted = variable("SYSTOLE_PLATFORM");
  if (wanted.find('/') != std::string::npos) return Platform::other;
  for (const Platform platform : {Platform::tpu, Platform::cuda, Platform::cpu}) {
    if (wanted.empty() ? is_present(platform, root) : wanted == to_string(platform))
      return platform;
  }
  fail("SYSTOLE_PLATFORM must be cpu, cuda, tpu or a plugin's path with a slash, got `{}`", wanted);
}

fs::path find_plugin(Platform platform) {
  const auto& [name, path_variable, plugin] = describe(platform);
  if (fs::path given = variable(path_variable); !given.empty()) {
    if (is_there(given)) return given;
    fail("{} names {}, which does not exist; point it at {}, or unset it", path_variable,
         given.string(), plugin);
  }
  if (platform != Platform::cpu) {
    fail(
        "the platform is {}, but its plugin is not known; set {} to the path of {}, or set "
        "SYSTOLE_PLATFORM=cpu",
        name, path_variable, plugin);
  }
  std::string tried;
  for (const fs::path& home : homes()) {
    fs::path path = home / "plugins" / SYSTOLE_CPU_PLUGIN_FOLDER / plugin;
    if (is_there(path)) return path;
    tried += (tried.empty() ? "" : " or ") + home.string();
  }
  fail(
      "XLA's CPU plugin is not in {}; run `systole plugins install cpu`, or set {} to the path of "
      "{}",
      tried, path_variable, plugin);
}

fs::path cuda_toolkit() {
  // The plugin's own place in a folder of unpacked wheels is jax_plugins/xla_cuda13.
  const fs::path wheels = find_plugin(Platform::cuda).parent_path().parent_path().parent_path();
  for (const fs::path& folder : {wheels / "nvidia/cu13", wheels / "nvidia/cuda_nvcc"}) {
    if (is_there(folder / "bin/ptxas")) return folder;
  }
  return {};
}

}  // namespace systole::detail::pjrt
