#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace support {

/// Such as "512 B" and "1.5 GiB".
inline std::string in_bytes(std::int64_t count) {
  if (count < 1024) return fmt::format("{} B", count);
  auto size = static_cast<double>(count) / 1024;
  const char* prefix = "KMGTPE";
  while (size >= 1024) {
    size /= 1024;
    ++prefix;
  }
  return fmt::format("{:.1f} {}iB", size, *prefix);
}

}  // namespace support
