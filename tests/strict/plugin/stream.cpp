#include "stream.hpp"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

struct PJRT_Event {
  std::shared_ptr<strict::Work> work;
};

namespace strict {

struct Work {
  std::function<void()> body;
  std::chrono::steady_clock::time_point due;
  // The stream's mutex guards these.
  bool has_ended = false;
  std::optional<PJRT_Error> failure;
  std::vector<PJRT_Event_OnReady_Args> callbacks;
};

namespace {

/// Long enough that a caller who does not wait gets there first.
constexpr std::chrono::microseconds kLateness{300};

thread_local bool is_device_thread = false;

void notify(const PJRT_Event_OnReady_Args& waiter, const Work& ended) {
  waiter.callback(ended.failure ? hand_out(&Live::errors, *ended.failure) : nullptr,
                  waiter.user_arg);
}

struct Stream {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::shared_ptr<Work>> queue;
  bool paused = false;

  Work& next() {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return !paused && !queue.empty(); });
    return *queue.front();
  }

  void perform(Work& work) {
    std::this_thread::sleep_until(work.due);
    std::optional<PJRT_Error> failure;
    try {
      std::exchange(work.body, nullptr)();
    } catch (const PJRT_Error& error) {
      failure = error;
    }
    std::unique_lock lock(mutex);
    work.failure = std::move(failure);
    work.has_ended = true;
    lock.unlock();
    changed.notify_all();
    for (const auto& waiter : work.callbacks) notify(waiter, work);
    lock.lock();
    queue.pop_front();
    changed.notify_all();
  }
};

Stream& stream() {
  static Stream* const instance = [] {
    auto* made = new Stream;
    std::thread([made] {
      is_device_thread = true;
      while (true) made->perform(made->next());
    }).detach();
    return made;
  }();
  return *instance;
}

Work& work_of(PJRT_Event* event) {
  check_live(&Live::events, event);
  return *event->work;
}

bool has_ended(const Work& work) {
  const std::scoped_lock lock(stream().mutex);
  return work.has_ended;
}

}  // namespace

std::shared_ptr<Work> submit(std::function<void()> body) {
  auto work =
      std::make_shared<Work>(Work{std::move(body), std::chrono::steady_clock::now() + kLateness});
  const std::scoped_lock lock(stream().mutex);
  stream().queue.push_back(work);
  stream().changed.notify_all();
  return work;
}

void wait_for(const Work& work) {
  std::unique_lock lock(stream().mutex);
  if (is_device_thread && !work.has_ended) misuse("a callback waited for the device");
  stream().changed.wait(lock, [&] { return work.has_ended; });
  if (work.failure) refuse(work.failure->code, work.failure->message);
}

PJRT_Event* event_for(std::shared_ptr<Work> work) {
  return hand_out(&Live::events, PJRT_Event{std::move(work)});
}

void pause(bool paused) {
  const std::scoped_lock lock(stream().mutex);
  stream().paused = paused;
  stream().changed.notify_all();
}

void drain() {
  std::unique_lock lock(stream().mutex);
  stream().changed.wait(lock, [] { return stream().queue.empty(); });
}

void event_destroy(PJRT_Event_Destroy_Args& args) { take_back(&Live::events, args.event); }

void event_is_ready(PJRT_Event_IsReady_Args& args) {
  args.is_ready = has_ended(work_of(args.event));
}

void event_error(PJRT_Event_Error_Args& args) {
  if (!has_ended(work_of(args.event))) misuse("an event was asked for its error before its end");
  wait_for(work_of(args.event));
}

void event_await(PJRT_Event_Await_Args& args) { wait_for(work_of(args.event)); }

void event_on_ready(PJRT_Event_OnReady_Args& args) {
  Work& work = work_of(args.event);
  if (const std::scoped_lock lock(stream().mutex); !work.has_ended) {
    work.callbacks.push_back(args);
    return;
  }
  notify(args, work);
}

}  // namespace strict
