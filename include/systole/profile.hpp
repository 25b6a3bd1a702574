// Where a program's time goes: tracing, compiling, transfers, waits and the device's runs, as a
// file that Perfetto opens. SYSTOLE_PROFILE=trace.json profiles a whole process with no change to
// it.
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
  /// In `path`, %p stands for the process's id and %% for a percent sign. Throws if the file cannot
  /// be written. An old file stays as it is until the new one is whole.
  explicit Profile(const std::filesystem::path& path);
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  /// Finishes. If that fails, it says so on the standard error stream.
  ~Profile();

  /// Waits for the runs that were launched meanwhile, and writes the file or throws. A second call
  /// does nothing.
  void finish();

  /// Where the file goes. While another profile is being written to the path that was asked for,
  /// this one has the process's id before its extension.
  const std::filesystem::path& path() const { return path_; }

 private:
  std::uint64_t number_ = 0;
  std::filesystem::path path_;
};

/// Gives a name, in any profile that is running, to this thread's time from construction to
/// destruction. Inside a transform, that is the time spent tracing.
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
