#pragma once

#include <chrono>
#include <csignal>
#include <thread>

namespace check {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// The end of the run's time. Ctrl-C brings it forward, so that there is still a report.
class Deadline : public Stopwatch {
 public:
  explicit Deadline(double limit) : limit_(limit) {
    for (const int number : {SIGINT, SIGTERM, SIGHUP})
      std::signal(number, [](int) { interrupted_ = 1; });
  }

  /// Sleeps for a moment, and tells whether there is time left.
  bool tick() const {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return interrupted_ == 0 && seconds() < limit_;
  }

 private:
  static inline volatile std::sig_atomic_t interrupted_ = 0;
  double limit_;
};

}  // namespace check
