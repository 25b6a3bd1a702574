#pragma once

#include <filesystem>
#include <string>

namespace support {

/// The folder of the programs that this one runs.
std::filesystem::path libexec();

/// Runs the `fetch` script that was installed with this program, and returns the folder in the
/// cache that holds the wheel `name`. Throws with the script's own explanation.
std::filesystem::path fetch(const std::string& name);

}  // namespace support
