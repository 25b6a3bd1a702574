#include "ledger.hpp"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

namespace strict {
namespace {

struct Ledger {
  std::mutex mutex;
  std::map<const void*, Kind> handles;
  Live live;
  std::int64_t limit = std::int64_t{16} << 30;
  std::int64_t peak = 0;
  std::int64_t misuses = 0;
  std::string last_misuse;
};

/// Never destroyed, since buffers may live in static variables.
Ledger& ledger() {
  static auto* const instance = new Ledger;
  return *instance;
}

}  // namespace

void refuse(PJRT_Error_Code code, const std::string& message) { throw PJRT_Error{code, message}; }

void misuse(const std::string& message) {
  const std::scoped_lock lock(ledger().mutex);
  ++ledger().misuses;
  ledger().last_misuse = message;
  refuse(PJRT_Error_Code_INVALID_ARGUMENT, message);
}

std::int64_t take_misuses() {
  const std::scoped_lock lock(ledger().mutex);
  return std::exchange(ledger().misuses, 0);
}

void enter(Kind kind, const void* handle) {
  const std::scoped_lock lock(ledger().mutex);
  ledger().handles[handle] = kind;
  ++(ledger().live.*kind);
}

void check_live(Kind kind, const void* handle) {
  std::unique_lock lock(ledger().mutex);
  const auto found = ledger().handles.find(handle);
  if (found != ledger().handles.end() && found->second == kind) return;
  lock.unlock();
  misuse("a handle was destroyed already, or is not this plugin's");
}

void strike(Kind kind, const void* handle) {
  check_live(kind, handle);
  const std::scoped_lock lock(ledger().mutex);
  ledger().handles.erase(handle);
  --(ledger().live.*kind);
}

Live live() {
  const std::scoped_lock lock(ledger().mutex);
  return ledger().live;
}

void Allocation::check_room(std::int64_t bytes) {
  const std::scoped_lock lock(ledger().mutex);
  const std::int64_t free = ledger().limit - ledger().live.bytes;
  if (bytes <= free) return;
  refuse(PJRT_Error_Code_RESOURCE_EXHAUSTED, "out of memory: cannot allocate " +
                                                 std::to_string(bytes) + " bytes with " +
                                                 std::to_string(free) + " free");
}

Allocation::Allocation(std::int64_t bytes) : bytes_(bytes) {
  const std::scoped_lock lock(ledger().mutex);
  ledger().live.bytes += bytes_;
  ledger().peak = std::max(ledger().peak, ledger().live.bytes);
}

Allocation::~Allocation() {
  const std::scoped_lock lock(ledger().mutex);
  ledger().live.bytes -= bytes_;
}

std::int64_t limit_memory(std::int64_t bytes) {
  const std::scoped_lock lock(ledger().mutex);
  return std::exchange(ledger().limit, bytes);
}

void memory_stats(PJRT_Device_MemoryStats_Args& args) {
  const std::scoped_lock lock(ledger().mutex);
  args = {.struct_size = args.struct_size,
          .device = args.device,
          .bytes_in_use = ledger().live.bytes,
          .peak_bytes_in_use = ledger().peak,
          .peak_bytes_in_use_is_set = true,
          .bytes_limit = ledger().limit,
          .bytes_limit_is_set = true};
}

void audit() {
  // Another thread may be in the middle of a call.
  for (int tries = 0; tries < 1000 && live().errors + live().events > 0; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const std::scoped_lock lock(ledger().mutex);
  const Live& left = ledger().live;
  if (left.errors + left.events + ledger().misuses == 0) return;
  const std::string report = "strict plugin: " + std::to_string(left.errors) + " leaked errors, " +
                             std::to_string(left.events) + " leaked events, " +
                             std::to_string(ledger().misuses) + " misuses; " + ledger().last_misuse;
  std::fprintf(stderr, "%s\n", report.c_str());
  std::fflush(nullptr);
  std::_Exit(kExitStatus);
}

}  // namespace strict
