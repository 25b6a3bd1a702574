#include "pjrt/exit.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace systole::detail::pjrt {
namespace {

constinit std::atomic<std::int64_t> runs_in_flight{0};

/// A run may never end, and nobody is left to read its results.
void wait_briefly() {
  using std::chrono::steady_clock;
  const auto deadline = steady_clock::now() + std::chrono::seconds(1);
  while (runs_in_flight > 0 && steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
}

}  // namespace

void count_in_flight(const Event& end) {
  static std::once_flag first;
  std::call_once(first, [] {
    std::atexit(wait_briefly);
    // A child has none of its parent's threads.
    pthread_atfork(nullptr, nullptr, [] { runs_in_flight = 0; });
  });
  ++runs_in_flight;
  try {
    end.on_ready([](const std::exception_ptr& /*failure*/) { --runs_in_flight; });
  } catch (const Error&) {
    --runs_in_flight;
  }
}

}  // namespace systole::detail::pjrt
