// Why an accelerator is not in use. Nothing here loads a plugin or opens a device.
#pragma once

#include <filesystem>
#include <string>

#include "pjrt/discovery.hpp"
#include "systole/devices.hpp"

namespace systole::detail::pjrt {

Diagnosis examine(const std::filesystem::path& root);

/// The message for a platform that did not start: what is seen to be wrong, and then `error`.
std::string explain_failure(Platform platform, const std::string& error,
                            const std::filesystem::path& root = "/");

}  // namespace systole::detail::pjrt
