#pragma once

#include <cstdint>
#include <functional>

namespace systole::detail::kernels {

/// Where a kernel finds helpers. The base class has none, and leaves all work to the caller.
class Threads {
 public:
  virtual ~Threads() = default;

  /// How many threads may work at once, the caller included.
  virtual std::int64_t count() const { return 1; }

  /// Arranges for one call of `function(data)`, on any thread and however late, or returns false.
  virtual bool schedule(void (* /*function*/)(void*), void* /*data*/) { return false; }
};

/// Runs `task(0)` to `task(count - 1)` with denormals flushed to zero. The caller takes tasks too
/// and waits only for those that have started, so it may itself be one of the pool's threads. If
/// tasks throw, so does this, with one of their exceptions.
void parallel_for(Threads& threads, std::int64_t count,
                  const std::function<void(std::int64_t)>& task);

/// Shares `pieces` of a matrix among tasks. Each call for one matrix takes a task's pieces in the
/// opposite order to the last, and so begins with those that the cache still holds. Such calls come
/// in quick succession, so the helpers wait some microseconds for the next one. A task ends
/// with `finish_task`, if there is one.
void sweep(Threads& threads, std::int64_t tasks, const void* matrix, std::int64_t pieces,
           const std::function<void(std::int64_t)>& visit,
           const std::function<void(std::int64_t)>& finish_task = nullptr);

/// At least so many floats, aligned to a cache line, that are this thread's until it asks again.
template <typename Float = float>
Float* thread_scratch(std::int64_t size);

/// How many processors this process may run on, and has the quota to keep busy.
std::int64_t usable_cpus();

/// Moving a float takes about as long as this many multiply-adds.
constexpr std::int64_t kCostOfReading = 16;

/// Into how many tasks to split a job of so many multiply-adds: from 1 to `limit`.
std::int64_t task_count(const Threads& threads, std::int64_t multiply_adds, std::int64_t limit);

/// The same for tasks that lose nothing by being small. A thread gets several, so that one which
/// joins late, from other work of XLA's, still finds some.
std::int64_t fine_task_count(const Threads& threads, std::int64_t multiply_adds,
                             std::int64_t limit);

}  // namespace systole::detail::kernels
