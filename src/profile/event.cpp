#include "profile/event.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <nlohmann/json.hpp>

namespace systole::detail::profile {
namespace {

constexpr int kVersion = 1;
constexpr std::array<std::string_view, 8> kCategories{"user",     "start",  "trace", "compile",
                                                      "transfer", "launch", "wait",  "run"};

/// Written from integers, so that slices which touch do not overlap by a rounding.
std::string microseconds(std::chrono::nanoseconds time) {
  return fmt::format("{}.{:03}", time.count() / 1000, time.count() % 1000);
}

/// Times count from the machine's start, so the profiles of its processes line up.
std::string place(int track, Time time) {
  return fmt::format(R"("pid":{},"tid":{},"ts":{})", getpid(), track,
                     microseconds(time.time_since_epoch()));
}

}  // namespace

std::string quote(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string file_opening() {
  return fmt::format(R"({{"otherData":{{"format":"systole-profile","version":{}}},"traceEvents":[)"
                     "\n"
                     R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})",
                     kVersion, getpid(), quote(program_invocation_short_name));
}

std::string slice_events(const Slice& slice) {
  const std::string where = place(slice.track, slice.start);
  std::string events = fmt::format(
      ",\n"
      R"({{"ph":"X","cat":"{}","name":{},{},"dur":{},"args":{{{}}}}})",
      kCategories.at(static_cast<std::size_t>(slice.category)), quote(slice.name), where,
      microseconds(slice.end - slice.start), slice.details);
  if (slice.flow != 0) {
    events += fmt::format(
        ",\n"
        R"({{"ph":{},"cat":"run","name":"launch","id":{},{}}})",
        slice.track == kDeviceTrack ? R"("f","bp":"e")" : R"("s")", slice.flow, where);
  }
  return events;
}

std::string track_name_event(int track, std::string_view name) {
  return fmt::format(
      ",\n"
      R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}})",
      getpid(), track, quote(name));
}

std::string mark_event(std::string_view name, Time time) {
  return fmt::format(
      ",\n"
      R"({{"ph":"i","s":"p","name":{},{}}})",
      quote(name), place(getpid(), time));
}

}  // namespace systole::detail::profile
