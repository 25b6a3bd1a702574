// Which platform to run on, and where its plugin is. Nothing here loads a plugin.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace systole::detail::pjrt {

/// `other` is any plugin whose path is in SYSTOLE_PLATFORM. Nothing is assumed about it.
enum class Platform : std::uint8_t { cpu, cuda, tpu, other };

std::string_view to_string(Platform platform);

/// Whether the machine has such a device, going by the sys/ and dev/ folders under `root`.
bool is_present(Platform platform, const std::filesystem::path& root = "/");

/// SYSTOLE_PLATFORM if it is set; otherwise TPU, else GPU, else CPU.
Platform choose_platform(const std::filesystem::path& root = "/");

/// The path in the platform's variable; otherwise the CPU plugin that was installed with this
/// library, or the one in the cache. Throws, with the remedy, if there is none.
std::filesystem::path find_plugin(Platform platform);

/// The folder for `xla_gpu_cuda_data_dir`, with bin/ptxas and nvvm/libdevice. Empty if unknown.
std::filesystem::path cuda_toolkit();

}  // namespace systole::detail::pjrt
