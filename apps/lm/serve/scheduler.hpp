#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "lm/serve/recurrent_generator.hpp"

namespace lm {

/// Runs a generator on a thread of its own, for the threads of the connections.
class Scheduler {
  struct Job;

 public:
  /// `queue` requests may wait beside those of the batch.
  Scheduler(const Model& model, const sy::models::GeneratorOptions& options, std::int64_t queue);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  std::int64_t context() const { return context_; }

  /// A request's place, which is given up when this ends.
  class Ticket {
   public:
    Ticket(Scheduler& scheduler, std::shared_ptr<Job> job)
        : scheduler_(scheduler), job_(std::move(job)) {}
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    /// Nothing if no token comes in that time.
    std::optional<sy::models::Generated> next(std::chrono::milliseconds patience);

   private:
    Scheduler& scheduler_;
    std::shared_ptr<Job> job_;
  };

  /// Null if the queue is full.
  std::unique_ptr<Ticket> submit(sy::models::Request request);

 private:
  using Engine = std::variant<sy::models::Generator, RecurrentGenerator>;

  void work();
  /// Runs one step, during which the lock is released.
  template <class Generator>
  void advance(Generator& generator, std::unique_lock<std::mutex>& lock);

  std::function<Engine()> make_engine_;
  /// Only the thread uses it. It is made anew after a failure, which may have lost its cache.
  std::optional<Engine> engine_;
  std::int64_t context_;
  std::size_t places_;

  /// It guards the jobs too.
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::vector<std::shared_ptr<Job>> jobs_;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace lm
