// Which platform to run on, and where its plugin is. Nothing here loads a plugin.
// `root` stands for / in all that concerns the hardware, so that a made-up machine can be examined.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace systole::detail::pjrt {

/// `other` is any plugin whose path is in SYSTOLE_PLATFORM. Nothing is assumed about it.
enum class Platform : std::uint8_t { cpu, cuda, tpu, other };

std::string_view to_string(Platform platform);

/// The environment variable that gives the path of the platform's plugin.
const char* path_variable(Platform platform);

/// Whether the machine has such a device.
bool is_present(Platform platform, const std::filesystem::path& root = "/");

/// TPU, else GPU, else CPU.
Platform best_platform(const std::filesystem::path& root = "/");

/// SYSTOLE_PLATFORM if it is set, and otherwise the best.
Platform choose_platform(const std::filesystem::path& root = "/");

/// The folder that scripts/fetch fills. Empty if there is neither a variable for it nor a home.
std::filesystem::path cache_folder();

/// The path in the platform's variable; otherwise the plugin that was installed with this library,
/// or the one in the cache. Throws, with the remedy, if there is none.
std::filesystem::path find_plugin(Platform platform, const std::filesystem::path& root = "/");

/// The folder for `xla_gpu_cuda_data_dir`, with bin/ptxas and nvvm/libdevice. Empty if unknown.
std::filesystem::path cuda_toolkit();

}  // namespace systole::detail::pjrt
