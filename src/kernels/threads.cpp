#include "kernels/threads.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <new>
#include <thread>

#ifdef __linux__
#include <sched.h>
#endif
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
void run_flushing(const std::function<void(std::int64_t)>& task, std::int64_t index) {
  const std::uint64_t mode = float_mode();
  set_float_mode(kFlushingMode);
  task(index);
  set_float_mode(mode);
}

/// Shared with the helpers, which may start after `parallel_for` has returned. By then no task is
/// left, so they never follow the dangling `task`.
class Job {
 public:
  Job(const std::function<void(std::int64_t)>& task, std::int64_t count)
      : task_(&task), count_(count), unfinished_(count) {}

  void work() {
    for (std::int64_t index = next_++; index < count_; index = next_++) {
      run_flushing(*task_, index);
      if (--unfinished_ == 0) unfinished_.notify_one();
    }
  }

  /// Tasks are of equal size, so the wait is usually shorter than falling asleep and waking.
  void wait() const {
    const auto patience = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
    for (std::int64_t left = unfinished_; left != 0; left = unfinished_) {
      if (std::chrono::steady_clock::now() < patience) {
        std::this_thread::yield();
      } else {
        unfinished_.wait(left);
      }
    }
  }

 private:
  const std::function<void(std::int64_t)>* task_;
  std::int64_t count_;
  std::atomic<std::int64_t> next_ = 0;
  std::atomic<std::int64_t> unfinished_;
};

void help(void* data) {
  const std::unique_ptr<std::shared_ptr<Job>> job(static_cast<std::shared_ptr<Job>*>(data));
  (*job)->work();
}

}  // namespace

void parallel_for(Threads& threads, std::int64_t count,
                  const std::function<void(std::int64_t)>& task) {
  const std::int64_t helpers = std::min(count, threads.count()) - 1;
  if (helpers <= 0) {
    for (std::int64_t index = 0; index < count; ++index) run_flushing(task, index);
    return;
  }
  const auto job = std::make_shared<Job>(task, count);
  for (std::int64_t helper = 0; helper < helpers; ++helper) {
    // Throwing here would unwind the stack under helpers that are already at work.
    auto* share = new (std::nothrow) std::shared_ptr<Job>(job);
    if (share == nullptr || !threads.schedule(help, share)) {
      delete share;
      break;
    }
  }
  job->work();
  job->wait();
}

std::int64_t task_count(const Threads& threads, std::int64_t multiply_adds, std::int64_t limit) {
  // Some tens of microseconds, which is what waking a thread costs.
  constexpr std::int64_t kSmallestTask = std::int64_t{1} << 20;
  return std::max<std::int64_t>(1,
                                std::min({threads.count(), multiply_adds / kSmallestTask, limit}));
}

std::int64_t usable_cpus() {
#ifdef __linux__
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0) return CPU_COUNT(&cpus);
#endif
  return std::thread::hardware_concurrency();
}

}  // namespace systole::detail::kernels
