// The device's one queue. Work ends in order, on the device's own thread, and never at once.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "ledger.hpp"

namespace strict {

struct Work;

/// The work fails with the PJRT_Error that `body` throws.
std::shared_ptr<Work> submit(std::function<void()> body);

/// Throws the work's failure.
void wait_for(const Work& work);

PJRT_Event* event_for(std::shared_ptr<Work> work);

void pause(bool paused);
void drain();

/// Picks out the nth of the things to come.
class Countdown {
 public:
  void set(std::int64_t n) { left_ = n; }
  bool is_next() { return --left_ == 0; }

 private:
  std::atomic<std::int64_t> left_ = 0;
};
inline Countdown failing_run, failing_upload;

void event_destroy(PJRT_Event_Destroy_Args& args);
void event_is_ready(PJRT_Event_IsReady_Args& args);
void event_error(PJRT_Event_Error_Args& args);
void event_await(PJRT_Event_Await_Args& args);
void event_on_ready(PJRT_Event_OnReady_Args& args);

}  // namespace strict
