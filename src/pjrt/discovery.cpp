#include "pjrt/discovery.hpp"

#include <array>
#include <string>
#include <vector>

#include "ir/fail.hpp"
#include "pjrt/cuda.hpp"
#include "pjrt/hardware.hpp"
#include "pjrt/packages.hpp"
#include "pjrt/system.hpp"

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

}  // namespace

std::string_view to_string(Platform platform) { return describe(platform).name; }

const char* path_variable(Platform platform) { return describe(platform).variable; }

bool is_present(Platform platform, const fs::path& root) {
  if (platform == Platform::tpu) return !find_tpus(root).chips.empty();
  return platform != Platform::cuda || !find_gpus(root).nodes.empty();
}

Platform best_platform(const fs::path& root) {
  if (is_present(Platform::tpu, root)) return Platform::tpu;
  return is_present(Platform::cuda, root) ? Platform::cuda : Platform::cpu;
}

Platform choose_platform(const fs::path& root) {
  const std::string wanted = variable("SYSTOLE_PLATFORM");
  if (wanted.empty()) return best_platform(root);
  if (wanted.find('/') != std::string::npos) return Platform::other;
  for (const Platform platform : {Platform::tpu, Platform::cuda, Platform::cpu}) {
    if (wanted == to_string(platform)) return platform;
  }
  fail("SYSTOLE_PLATFORM must be cpu, cuda, tpu or a plugin's path with a slash, got `{}`", wanted);
}

fs::path cache_folder() {
  if (fs::path cache = variable("SYSTOLE_CACHE_DIR"); !cache.empty()) return cache;
  if (const fs::path caches = variable("XDG_CACHE_HOME"); !caches.empty())
    return caches / "systole";
  if (const fs::path home = variable("HOME"); !home.empty()) return home / ".cache/systole";
  return {};
}

fs::path find_plugin(Platform platform, const fs::path& root) {
  const Description& description = describe(platform);
  if (fs::path given = variable(description.variable); !given.empty()) {
    if (is_there(given)) return given;
    fail("{} names {}, which does not exist; point it at {}, or unset it", description.variable,
         given.string(), description.plugin);
  }
  const std::vector<fs::path> homes = plugin_homes();
  for (const Package& package : packages_for(platform, root)) {
    for (const fs::path& home : homes) {
      fs::path path = home / "plugins" / package.folder / package.library;
      if (is_there(path)) return path;
    }
  }
  std::string tried;
  for (const fs::path& home : homes) tried += (tried.empty() ? "" : " or ") + home.string();
  fail(
      "the {0} plugin is not in {1}; run `systole plugins install {0}`{2}, or set {3} to the path "
      "of {4}",
      description.name, tried,
      platform == Platform::cuda && !is_present(platform, root)
          ? " (cuda-compiler is enough to compile)"
          : "",
      description.variable, description.plugin);
}

fs::path cuda_toolkit() try {
  return toolkit_beside(find_plugin(Platform::cuda));
} catch (const Error&) {
  return {};
}

}  // namespace systole::detail::pjrt
