// Records the time spent in tracing, compiling, transfers, waits and runs on the device, in a file
// that Perfetto opens. SYSTOLE_PROFILE=trace.json profiles a whole process without changing its
// code.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

namespace systole {

namespace detail::profile {
class Span;
}

/// Records all threads, from construction until `finish` or destruction. Profiles may overlap.
class Profile {
 public:
  /// In `path`, %p stands for the process ID and %% for a percent sign. Throws if the file cannot
  /// be written. An existing file is replaced only when the new one is complete.
  explicit Profile(const std::filesystem::path& path);
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  /// Calls `finish`. If that fails, it prints the error to stderr.
  ~Profile();

  /// Waits for the runs that were launched during the profile, and writes the file or throws. A
  /// second call does nothing.
  void finish();

  /// The file's actual path. If another profile is being written to the requested path, this one
  /// has the process ID inserted before the extension.
  const std::filesystem::path& path() const { return path_; }

 private:
  std::uint64_t number_ = 0;
  std::filesystem::path path_;
};

/// Adds a named slice to every running profile, for this thread's time from construction to
/// destruction. Inside a transform it measures tracing, not the run on the device.
class ProfileSpan {
 public:
  [[nodiscard]] explicit ProfileSpan(std::string_view name);
  ProfileSpan(const ProfileSpan&) = delete;
  ProfileSpan& operator=(const ProfileSpan&) = delete;
  ~ProfileSpan();

 private:
  std::unique_ptr<detail::profile::Span> span_;
};

}  // namespace systole
