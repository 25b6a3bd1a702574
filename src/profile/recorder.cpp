#include "profile/recorder.hpp"

#include <pthread.h>

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>

#include "ir/fail.hpp"
#include "profile/trace_file.hpp"

namespace systole::detail::profile {

constinit std::atomic<bool> may_be_running{true};

namespace {

/// A process that exits in the middle of a long run should not wait for it.
constexpr std::chrono::seconds kPatienceAtExit{1};

struct Recorder {
  std::mutex mutex;
  std::map<std::uint64_t, std::unique_ptr<TraceFile>> files;
  /// In flight. Runs and files are numbered from one counter, in the order of their starts.
  std::map<std::uint64_t, Slice> runs;
  std::uint64_t last_number = 0;
  std::condition_variable run_ended;
  Time device_free;

  bool has_read_variable = false;
  /// The profile that SYSTOLE_PROFILE asks for, or zero.
  std::uint64_t whole_process = 0;

  Started start(const std::filesystem::path& pattern) {
    auto file = std::make_unique<TraceFile>(pattern);
    Started started{++last_number, file->path()};
    files.emplace(started.number, std::move(file));
    may_be_running = true;
    return started;
  }

  void read_variable() {
    if (has_read_variable) return;
    if (const char* pattern = std::getenv("SYSTOLE_PROFILE"); pattern && *pattern != '\0') {
      try {
        whole_process = start(pattern).number;
      } catch (const Error& error) {
        fail("SYSTOLE_PROFILE: {}; name a file in a folder that can be written, or unset it",
             error.what());
      }
    }
    has_read_variable = true;
    may_be_running = !files.empty();
  }

  /// The device is taken to do one run at a time.
  Slice ended(Slice run, std::string details) {
    run.start = std::max(run.start, device_free);
    run.end = now();
    run.details = std::move(details);
    return run;
  }
};

void finish_at_exit() noexcept;

/// Never destroyed: the plugin's threads may end runs after the static destructors.
Recorder*& instance() {
  static Recorder* recorder = [] {
    std::atexit(finish_at_exit);
    pthread_atfork([] { instance()->mutex.lock(); }, [] { instance()->mutex.unlock(); },
                   [] {
                     // The child starts afresh, and leaves its parent's files and runs alone.
                     for (const auto& [number, file] : instance()->files) file->disown();
                     static std::vector<Recorder*>& parents = *new std::vector<Recorder*>;
                     parents.push_back(instance());
                     instance() = new Recorder{.last_number = parents.back()->last_number};
                     may_be_running = true;
                   });
    return new Recorder;
  }();
  return recorder;
}

void finish(std::uint64_t number, Time deadline) {
  Recorder& recorder = *instance();
  std::unique_lock lock(recorder.mutex);
  if (!recorder.files.contains(number)) return;
  const std::uint64_t last = recorder.last_number;
  recorder.run_ended.wait_until(lock, deadline, [&] {
    return recorder.runs.lower_bound(number) == recorder.runs.upper_bound(last);
  });
  const auto taken = recorder.files.extract(number);
  if (taken.empty()) return;
  may_be_running = !recorder.files.empty() || !recorder.has_read_variable;
  if (const auto run = recorder.runs.lower_bound(number); run != recorder.runs.end()) {
    taken.mapped()->add(recorder.ended(run->second, R"("unfinished":true)"));
  }
  lock.unlock();
  taken.mapped()->commit();
}

void finish_or_report(std::uint64_t number, Time deadline) noexcept {
  try {
    finish(number, deadline);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "systole: the profile is lost: %s\n", error.what());
  }
}

void finish_at_exit() noexcept {
  std::unique_lock lock(instance()->mutex);
  const std::uint64_t number = instance()->whole_process;
  lock.unlock();
  finish_or_report(number, now() + kPatienceAtExit);
}

/// Starting as the library loads gives a parent its path before any child can ask for it.
[[gnu::constructor]] void start_at_load() {
  try {
    is_running();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first span throws it.
  }
}

}  // namespace

bool is_running() {
  Recorder& recorder = *instance();
  const std::lock_guard lock(recorder.mutex);
  recorder.read_variable();
  return !recorder.files.empty();
}

Started start(const std::filesystem::path& pattern) {
  Recorder& recorder = *instance();
  const std::lock_guard lock(recorder.mutex);
  return recorder.start(pattern);
}

void finish(std::uint64_t number) { finish(number, Time::max()); }
void finish_or_report(std::uint64_t number) noexcept { finish_or_report(number, Time::max()); }

void record(const Slice& slice) noexcept {
  Recorder& recorder = *instance();
  const std::lock_guard lock(recorder.mutex);
  for (const auto& [number, file] : recorder.files) file->add(slice);
}

std::uint64_t begin_run(std::string_view name, Time launch) {
  Recorder& recorder = *instance();
  const std::lock_guard lock(recorder.mutex);
  const std::uint64_t number = ++recorder.last_number;
  recorder.runs.emplace(number, Slice{.category = Category::run,
                                      .name = std::string(name),
                                      .track = kDeviceTrack,
                                      .start = launch,
                                      .flow = number});
  return number;
}

void end_run(std::uint64_t number, std::string details) noexcept {
  Recorder& recorder = *instance();
  const std::lock_guard lock(recorder.mutex);
  auto taken = recorder.runs.extract(number);
  if (taken.empty()) return;
  const Slice run = recorder.ended(std::move(taken.mapped()), std::move(details));
  recorder.device_free = run.end;
  for (const auto& [started, file] : recorder.files) {
    if (started < number) file->add(run);
  }
  recorder.run_ended.notify_all();
}

}  // namespace systole::detail::profile
