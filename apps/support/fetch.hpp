#pragma once

#include <filesystem>
#include <string>

namespace support {

/// The folder of the programs that this one runs.
std::filesystem::path libexec();

/// Runs the `fetch` script that was installed with this program, and returns the folder in the
/// cache that holds the download `name`. Throws with the script's own explanation. Progress goes to
/// stderr.
std::filesystem::path fetch(const std::string& name, bool show_progress = false);

/// Removes a folder of the cache, such as plugins/cpu-0.0.1, once no fetch is at work on it.
void discard(const std::string& folder);

}  // namespace support
