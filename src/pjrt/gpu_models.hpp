#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace systole::detail::pjrt {

/// The NVIDIA GPUs that a CUDA plugin knows, by `chip_of` their names: a GpuTargetConfigProto as
/// text for the largest model of each. The plugin has them in its file, but no call to ask for
/// them. Taken from there, they always suit its version.
std::map<std::string, std::string> gpu_models(const std::filesystem::path& plugin);

}  // namespace systole::detail::pjrt
