#include "cpu/kernels/threads.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <new>
#include <thread>
#include <vector>

#include "cpu/kernels/matrix.hpp"
#include "pjrt/system.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace systole::detail::kernels {
namespace {

#if defined(__x86_64__)
// Flush to zero, read denormals as zero, round to nearest, mask every exception.
constexpr std::uint64_t kFlushingMode = 0x9fc0;
std::uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr std::uint64_t kFlushingMode = 1U << 24U;
std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
constexpr std::uint64_t kFlushingMode = 0;
std::uint64_t float_mode() { return 0; }
void set_float_mode(std::uint64_t /*mode*/) {}
#endif

/// Denormals are slow, and a result must not depend on the mode of the thread that computed it.
/// Returns what the task threw.
std::exception_ptr run_flushing(const std::function<void(std::int64_t)>& task, std::int64_t index) {
  const std::uint64_t mode = float_mode();
  set_float_mode(kFlushingMode);
  std::exception_ptr failure;
  try {
    task(index);
  } catch (...) {
    failure = std::current_exception();
  }
  set_float_mode(mode);
  return failure;
}

/// Some tens of microseconds, which is what waking a thread costs.
constexpr std::int64_t kSmallestTask = std::int64_t{1} << 20;

thread_local char thread_token;

/// Shared with the helpers, which may start after `parallel_for` has returned. By then no task is
/// left, so they never follow the dangling `task`.
class Job {
 public:
  Job(const std::function<void(std::int64_t)>& task, std::int64_t count, std::int64_t threads)
      : task_(&task), count_(count), taken_(threads), unfinished_(count) {}

  /// A token for the thread that made the job.
  void* caller() const { return caller_; }

  /// Each processor starts with the same run of tasks in every job, for it is likely to hold that
  /// part of the arrays in its cache. Then it helps with the other runs.
  void work() {
    const Index runs = std::ssize(taken_), home = std::max(0, sched_getcpu());
    for (Index i = 0; i < runs; ++i) {
      const Index run = (home + i) % runs;
      const Range tasks = share(count_, run, runs);
      for (Index next = taken_[run]++; next < tasks.size(); next = taken_[run]++) {
        const std::exception_ptr failure = run_flushing(*task_, tasks.begin + next);
        if (failure && !failed_.exchange(true)) failure_ = failure;
        if (--unfinished_ == 0) unfinished_.notify_one();
      }
    }
  }

  /// Tasks are of equal size, so the wait is usually shorter than falling asleep and waking.
  void wait() const {
    const auto start = std::chrono::steady_clock::now();
    for (std::int64_t left = unfinished_; left != 0; left = unfinished_) {
      const auto waited = std::chrono::steady_clock::now() - start;
      if (waited > std::chrono::milliseconds(1)) {
        unfinished_.wait(left);
      } else if (waited > std::chrono::microseconds(10)) {
        std::this_thread::yield();
      }
    }
    if (failed_) std::rethrow_exception(failure_);
  }

 private:
  void* caller_ = &thread_token;
  const std::function<void(std::int64_t)>* task_;
  std::int64_t count_;
  std::vector<std::atomic<std::int64_t>> taken_;
  std::atomic<std::int64_t> unfinished_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

using JobShare = std::shared_ptr<Job>;

/// Where a helper waits for the next job of the same caller, which reaches it sooner than through
/// the pool's queue.
class alignas(64) Seat {
 public:
  bool take(void* caller) {
    void* expected = nullptr;
    return state_.load(std::memory_order_relaxed) == nullptr &&
           state_.compare_exchange_strong(expected, caller);
  }

  /// Returns whether the caller has a helper here, which then owns `share`.
  bool offer(void* caller, JobShare* share) {
    return state_.load(std::memory_order_relaxed) == caller &&
           state_.compare_exchange_strong(caller, share);
  }

  /// Returns the next job, or gives up the seat and returns null. XLA's own work may be waiting for
  /// this thread, so it has patience only for a few small operations.
  JobShare* wait(void* caller) {
    constexpr std::chrono::microseconds kPatience(20);
    const auto start = std::chrono::steady_clock::now();
    while (state_ == caller) {
      const auto waited = std::chrono::steady_clock::now() - start;
      void* expected = caller;
      if (waited >= kPatience && state_.compare_exchange_strong(expected, nullptr)) return nullptr;
    }
    return static_cast<JobShare*>(state_.exchange(caller));
  }

 private:
  /// Null if it is free, and otherwise the caller's token or an offered `JobShare`.
  std::atomic<void*> state_ = nullptr;
};

std::array<Seat, 64> seats;

void help(void* data) {
  const std::unique_ptr<JobShare> job(static_cast<JobShare*>(data));
  (*job)->work();
}

/// The seat is taken first. A caller that found it empty would wake one thread too many.
void help_and_stay(void* data) {
  void* caller = (*static_cast<JobShare*>(data))->caller();
  auto* seat = std::ranges::find_if(seats, [&](Seat& each) { return each.take(caller); });
  while (data != nullptr) {
    help(data);
    data = seat == seats.end() ? nullptr : seat->wait(caller);
  }
}

/// With `is_brief`, more such jobs are likely to follow within microseconds.
void run_job(Threads& threads, std::int64_t count, const std::function<void(std::int64_t)>& task,
             bool is_brief) {
  const std::int64_t helpers = std::min(count, threads.count()) - 1;
  if (helpers <= 0) {
    for (std::int64_t index = 0; index < count; ++index) {
      if (const std::exception_ptr failure = run_flushing(task, index))
        std::rethrow_exception(failure);
    }
    return;
  }
  const auto job = std::make_shared<Job>(task, count, helpers + 1);
  const Index seated = is_brief ? std::min(std::ssize(seats), threads.count()) : 0;
  for (Index helper = 0, seat = 0; helper < helpers; ++helper, ++seat) {
    // Throwing here would unwind the stack under helpers that are already at work.
    auto* share = new (std::nothrow) JobShare(job);
    if (share == nullptr) break;
    while (seat < seated && !seats[seat].offer(job->caller(), share)) ++seat;
    if (seat >= seated && !threads.schedule(is_brief ? help_and_stay : help, share)) {
      delete share;
      break;
    }
  }
  job->work();
  job->wait();
}

}  // namespace

void parallel_for(Threads& threads, std::int64_t count,
                  const std::function<void(std::int64_t)>& task) {
  run_job(threads, count, task, false);
}

void sweep(Threads& threads, std::int64_t tasks, const void* matrix, std::int64_t pieces,
           const std::function<void(std::int64_t)>& visit,
           const std::function<void(std::int64_t)>& finish_task) {
  // Matrices that share a counter lose only speed.
  static std::array<std::atomic<std::uint8_t>, 251> sweeps;
  const bool backwards =
      sweeps[reinterpret_cast<std::uintptr_t>(matrix) % sweeps.size()]++ % 2 != 0;
  const auto run = [&](Index task) {
    const Range own = share(pieces, task, tasks);
    for (Index i = 0; i < own.size(); ++i) visit(backwards ? own.end - 1 - i : own.begin + i);
    if (finish_task) finish_task(task);
  };
  run_job(threads, tasks, std::cref(run), true);
}

std::int64_t task_count(const Threads& threads, std::int64_t multiply_adds, std::int64_t limit) {
  return std::max<std::int64_t>(1,
                                std::min({threads.count(), multiply_adds / kSmallestTask, limit}));
}

std::int64_t fine_task_count(const Threads& threads, std::int64_t multiply_adds,
                             std::int64_t limit) {
  constexpr std::int64_t kTasksPerThread = 4;
  const std::int64_t coarse = task_count(threads, multiply_adds, limit);
  if (coarse == 1) return 1;
  const std::int64_t most = std::min(multiply_adds / kSmallestTask, limit);
  return coarse * std::min(kTasksPerThread, most / coarse);
}

template <typename Float>
Float* thread_scratch(std::int64_t size) {
  thread_local std::vector<Float> floats;
  if (std::ssize(floats) < size + kLine) floats = std::vector<Float>(size + kLine);
  return align_to_line(floats.data());
}
template float* thread_scratch(std::int64_t);
template double* thread_scratch(std::int64_t);

std::int64_t usable_cpus() {
  static const std::optional<std::int64_t> kQuota = pjrt::cpu_quota();
  // Asking the system takes a tenth as long as a small kernel, so an answer serves for a while.
  thread_local std::chrono::steady_clock::time_point stale;
  thread_local std::int64_t allowed = 0;
  if (const auto now = std::chrono::steady_clock::now(); now >= stale) {
    stale = now + std::chrono::milliseconds(1);
    cpu_set_t cpus;
    allowed = sched_getaffinity(0, sizeof(cpus), &cpus) == 0
                  ? CPU_COUNT(&cpus)
                  : std::int64_t{std::thread::hardware_concurrency()};
  }
  return std::min(allowed, kQuota.value_or(allowed));
}

}  // namespace systole::detail::kernels
