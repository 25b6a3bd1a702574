#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "deadline.hpp"

namespace check {

struct Device {
  std::string platform, kind, plugin;
  /// 0 if the plugin does not tell.
  std::int64_t memory_bytes = 0;

  /// How many processes can share it.
  int jobs() const;
};

/// Asks `systole devices`, and throws its explanation if the plugin does not start.
Device find_device(const std::filesystem::path& root, const Deadline& deadline);

}  // namespace check
