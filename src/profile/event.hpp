// Chrome's trace-event format. Each function gives whole events, each one after a comma.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "profile/span.hpp"

namespace systole::detail::profile {

using Time = std::chrono::steady_clock::time_point;
inline Time now() { return std::chrono::steady_clock::now(); }

/// A thread's id, or this, which is above any that Linux gives out.
constexpr int kDeviceTrack = 1 << 30;

struct Slice {
  Category category = Category::user;
  std::string name;
  int track = 0;
  Time start, end;
  /// The members of a JSON object, without its braces.
  std::string details;
  /// Unless it is zero, an arrow goes from the launch to the run that have this number.
  std::uint64_t flow = 0;
};

/// A JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string quote(std::string_view text);

std::string file_opening();
constexpr std::string_view kFileClosing = "\n]}\n";

std::string slice_events(const Slice& slice);
std::string track_name_event(int track, std::string_view name);
/// A mark across all tracks.
std::string mark_event(std::string_view name, Time time);

}  // namespace systole::detail::profile
