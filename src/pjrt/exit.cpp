#include "pjrt/exit.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "cpu/plugin/redirect.hpp"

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

int forget_destructor(void (* /*destroy*/)(void*), void* /*variable*/, void* /*library*/) {
  return 0;
}

}  // namespace

void wait_for_runs_at_exit() {
  std::atexit(wait_briefly);
  // A child has none of its parent's threads.
  pthread_atfork(nullptr, nullptr, [] { runs_in_flight = 0; });
}

void count_in_flight(const Event& end) {
  ++runs_in_flight;
  try {
    end.on_ready([](const std::exception_ptr& /*failure*/) { --runs_in_flight; });
  } catch (const Error&) {
    --runs_in_flight;
  }
}

void keep_statics_of(const void* address) {
  redirect(address, "__cxa_atexit", reinterpret_cast<void*>(forget_destructor));
}

}  // namespace systole::detail::pjrt
