#include "pjrt/event.hpp"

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

void Event::wait() const { plugin_.call(doing_, &PJRT_Api::PJRT_Event_Await, {.event = handle_}); }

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
