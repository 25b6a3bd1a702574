// The process's running profiles. Each gets every slice. Any thread may call these.
#pragma once

#include <filesystem>

#include "profile/event.hpp"

namespace systole::detail::profile {

/// Whether any profile is running. Throws if SYSTOLE_PROFILE names a file that cannot be written.
bool is_running();

struct Started {
  std::uint64_t number = 0;
  std::filesystem::path path;
};
Started start(const std::filesystem::path& pattern);

/// Waits for the runs that have been launched, and writes the file. Does nothing if that profile
/// has finished, or is the parent's of a forked process.
void finish(std::uint64_t number);
/// The same where nobody could catch a failure, which goes to the standard error stream.
void finish_or_report(std::uint64_t number) noexcept;

void record(const Slice& slice) noexcept;

/// Notes that the device has been given a run, and returns the run's number.
std::uint64_t begin_run(std::string_view name, Time launch);
void end_run(std::uint64_t number, std::string details) noexcept;

}  // namespace systole::detail::profile
