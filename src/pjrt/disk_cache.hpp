// A folder of entries that many processes share. It only ever saves time: whatever goes wrong with
// it, from a full disk to a damaged entry, is a miss.
//
// An entry is a line with the format's version, a digest of its key and content, and the content.
// It is written under another name and then renamed. The file `usage` holds the entries' total
// size, and is locked to change that; if it passes the limit, the longest unused entries go.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace systole::detail::pjrt {

class DiskCache {
 public:
  DiskCache(std::filesystem::path folder, std::uint64_t most_bytes)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  /// A key is a digest.
  std::optional<std::string> find(const std::string& key) const;
  void store(const std::string& key, std::string_view content) const;

 private:
  std::uint64_t trim(std::uint64_t wanted) const;

  std::filesystem::path folder_;
  std::uint64_t most_bytes_;
};

/// The one for compiled programs, unless it is turned off. Throws if its variable makes no sense.
std::optional<DiskCache> compile_cache();

}  // namespace systole::detail::pjrt
