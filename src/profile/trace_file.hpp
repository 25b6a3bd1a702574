#pragma once

#include <filesystem>
#include <set>

#include "os/atomic_file.hpp"
#include "profile/event.hpp"

namespace systole::detail::profile {

/// One profile's file. Events go to the disk as they come, and the file appears at `commit`. Not
/// for several threads at once.
class TraceFile {
 public:
  /// About a million events, which a browser still opens.
  static constexpr std::size_t kMostBytes = std::size_t{256} << 20;

  /// In `pattern`, %p stands for the process's id and %% for a percent sign. If another profile is
  /// being written to that path, this one gets the process's id before its extension.
  explicit TraceFile(const std::filesystem::path& pattern, std::size_t most_bytes = kMostBytes);

  const std::filesystem::path& path() const { return path_; }

  /// A slice of the calling thread or of the device. One that began before this file did is left
  /// out. A failure is kept for `commit`, since the program under study must not see it.
  void add(const Slice& slice) noexcept;

  void commit();

  /// For a forked child, which must then never destroy this object: the file is its parent's.
  void disown() { claim_ = os::Descriptor(); }

 private:
  os::Descriptor claim_;
  std::filesystem::path path_;
  os::AtomicFile file_;
  Time start_ = now();
  std::string unwritten_ = file_opening();
  std::size_t room_;
  std::set<int> named_tracks_;
  std::exception_ptr failure_;
};

}  // namespace systole::detail::profile
