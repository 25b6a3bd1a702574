#include "profile/trace_file.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <array>

namespace systole::detail::profile {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBytesPerWrite = std::size_t{64} << 10;

fs::path expand(std::string_view pattern) {
  std::string path;
  while (!pattern.empty()) {
    const bool is_id = pattern.starts_with("%p");
    path += is_id ? std::to_string(getpid()) : std::string(1, pattern.front());
    pattern.remove_prefix(is_id || pattern.starts_with("%%") ? 2 : 1);
  }
  return path;
}

/// Claims a path for as long as `claim` stays open, unless another profile has. The claim is a lock
/// on one byte of the folder, chosen by the file's name, so a killed process leaves nothing behind.
/// A folder takes only shared locks: hence take one, and then look for another's.
bool try_to_claim(const fs::path& path, os::Descriptor& claim) {
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  claim = os::Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct flock lock{.l_type = F_RDLCK,
                    .l_whence = SEEK_SET,
                    .l_start = static_cast<off_t>(hash_value(path.filename()) >> 2),
                    .l_len = 1};
  if (fcntl(claim.get(), F_OFD_SETLK, &lock) != 0) return true;
  lock.l_type = F_WRLCK;
  return fcntl(claim.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK;
}

fs::path claim_path(fs::path path, os::Descriptor& claim) {
  while (!try_to_claim(path, claim)) {
    path.replace_extension(fmt::format(".{}{}", getpid(), path.extension().native()));
  }
  return path;
}

std::string thread_name() {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return name.data();
}

}  // namespace

TraceFile::TraceFile(const fs::path& pattern, std::size_t most_bytes)
    : path_(claim_path(expand(pattern.native()), claim_)), file_(path_), room_(most_bytes) {}

void TraceFile::add(const Slice& slice) noexcept {
  if (room_ == 0 || failure_ || slice.start < start_) return;
  try {
    std::string events = slice_events(slice);
    if (named_tracks_.insert(slice.track).second) {
      events +=
          track_name_event(slice.track, slice.track == kDeviceTrack ? "device" : thread_name());
    }
    if (events.size() < room_) {
      room_ -= events.size();
      unwritten_ += events;
    } else {
      room_ = 0;
      unwritten_ += mark_event("the profile is full; nothing after this was recorded", slice.end);
    }
    if (unwritten_.size() < kBytesPerWrite) return;
    file_.write(std::as_bytes(std::span(unwritten_)));
    unwritten_.clear();
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void TraceFile::commit() {
  if (failure_) std::rethrow_exception(failure_);
  unwritten_ += kFileClosing;
  file_.write(std::as_bytes(std::span(unwritten_)));
  file_.commit();
}

}  // namespace systole::detail::profile
