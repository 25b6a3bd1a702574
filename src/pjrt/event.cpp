#include "pjrt/event.hpp"

#include <chrono>
#include <memory>

namespace systole::detail::pjrt {
namespace {

struct Waiter {
  const Plugin& plugin;
  std::string_view doing;
  std::function<void(std::exception_ptr)> done;
};

void notify(PJRT_Error* error, void* owned) noexcept {
  const std::unique_ptr<Waiter> waiter(static_cast<Waiter*>(owned));
  std::exception_ptr failure;
  try {
    waiter->plugin.check(waiter->doing, error);
  } catch (...) {
    failure = std::current_exception();
  }
  try {
    waiter->done(failure);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the caller is the plugin, which cannot take it.
  }
}

}  // namespace

Event::~Event() { plugin_.release(&PJRT_Api::PJRT_Event_Destroy, {.event = handle_}); }

bool Event::is_ready() const {
  return plugin_.call(doing_, &PJRT_Api::PJRT_Event_IsReady, {.event = handle_}).is_ready;
}

// A short run ends sooner than a sleeping thread wakes, so this polls first. That keeps a core from
// a longer run, so it does so only after a short wait. To yield would give away a whole time slice.
void Event::wait() const {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kPolling(15), kShortWait(35);
  thread_local bool was_short = false;
  const auto start = Clock::now();
  const bool must_wait = !is_ready();
  for (bool polls = must_wait && was_short; polls;)
    polls = !is_ready() && Clock::now() < start + kPolling;
  plugin_.call(doing_, &PJRT_Api::PJRT_Event_Await, {.event = handle_});
  if (must_wait) was_short = Clock::now() < start + kShortWait;
}

void Event::on_ready(std::function<void(std::exception_ptr)> done) const {
  auto* waiter = new Waiter{plugin_, doing_, std::move(done)};
  try {
    plugin_.call(doing_, &PJRT_Api::PJRT_Event_OnReady,
                 {.event = handle_, .callback = notify, .user_arg = waiter});
  } catch (...) {
    delete waiter;
    throw;
  }
}

void Event::record_run(profile::Span& launch, std::string_view name) const {
  launch.note("program", name);
  const auto ended = launch.launched(name);
  try {
    on_ready(ended);
  } catch (const Error&) {
    // The run goes on unobserved, and the profile must not wait for it.
    ended(std::current_exception());
  }
}

}  // namespace systole::detail::pjrt
