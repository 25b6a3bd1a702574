// Learning that the device has finished.
#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "array/evaluate.hpp"
#include "array/structure.hpp"
#include "capi/handles.hpp"
#include "pjrt/buffer.hpp"

namespace systole::detail::capi {
namespace {

pjrt::Buffers queued_buffers(const char* function, systole_array* const* handles,
                             std::size_t count) {
  const Arrays arrays = get(handles, count, "arrays");
  require_concrete(function, flatten(arrays));
  return buffers_of(arrays);
}

struct Request {
  systole_ready_callback callback;
  Payload payload;
  pjrt::Buffers buffers;
  /// The buffers that are not ready, and one more until all are being watched.
  std::size_t missing;
  std::exception_ptr failure = nullptr;
};

/// Runs users' callbacks. A plugin reports on threads that its own work needs, so a callback that
/// read an array there could wait for ever. The thread here lives only while there are requests.
class Notifier {
 public:
  /// Throws only before it has taken the request on.
  void watch(Request request) {
    const auto place = admit(std::move(request));
    for (const auto& buffer : place->buffers) {
      try {
        buffer->on_ready(
            [this, place](const std::exception_ptr& failure) { arrive(place, failure); });
      } catch (...) {
        arrive(place, std::current_exception());
      }
    }
    arrive(place, nullptr);
  }

 private:
  // Requests move between lists, so nothing is allocated, or can fail, on the plugin's threads.
  using Requests = std::list<Request>;

  Requests::iterator admit(Request request) {
    Requests admitted;
    admitted.push_back(std::move(request));
    const std::scoped_lock lock(mutex_);
    if (!serving_) std::thread([this] { serve(); }).detach();
    serving_ = true;
    waiting_.splice(waiting_.begin(), admitted);
    return waiting_.begin();
  }

  void arrive(Requests::iterator place, const std::exception_ptr& failure) {
    const std::scoped_lock lock(mutex_);
    if (!place->failure) place->failure = failure;
    if (--place->missing > 0) return;
    ready_.splice(ready_.end(), waiting_, place);
    changed_.notify_one();
  }

  /// The next request that is ready; or none, if none is left.
  Requests take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !ready_.empty() || waiting_.empty(); });
    Requests taken;
    serving_ = !ready_.empty();
    if (serving_) taken.splice(taken.end(), ready_, ready_.begin());
    return taken;
  }

  void serve() {
    while (true) {
      Requests taken = take();
      if (taken.empty()) return;
      deliver(taken.front());
    }
  }

  static void deliver(Request& request) {
    // The callback may let the process exit, and then the plugin must be left alone.
    request.buffers.clear();
    // A copy, since calls that fail inside the callback replace the thread's last error.
    std::string message;
    const systole_status status = guarded("systole_on_ready", [&] {
      if (request.failure) std::rethrow_exception(request.failure);
    });
    if (status != SYSTOLE_OK) guarded("systole_on_ready", [&] { message = systole_last_error(); });
    guarded("systole_on_ready", [&] {
      const CallbackScopes scopes;
      request.callback(status, status == SYSTOLE_OK ? nullptr : message.c_str(),
                       request.payload.data());
    });
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Requests waiting_, ready_;
  bool serving_ = false;
};

/// Never destroyed, since a plugin may report while the process exits.
Notifier& notifier() {
  static auto* const kNotifier = new Notifier;
  return *kNotifier;
}

}  // namespace
}  // namespace systole::detail::capi

using namespace systole::detail::capi;

systole_status systole_wait(systole_array* const* arrays, size_t count) {
  return guarded(__func__, [&] {
    for (const auto& buffer : queued_buffers("systole_wait", arrays, count)) buffer->wait();
  });
}

systole_status systole_is_ready(bool* ready, systole_array* const* arrays, size_t count) {
  return answer(__func__, ready, [&] {
    return std::ranges::all_of(queued_buffers("systole_is_ready", arrays, count),
                               [](const auto& buffer) { return buffer->is_ready(); });
  });
}

systole_status systole_on_ready(systole_array* const* arrays, size_t count,
                                systole_ready_callback callback, void* payload,
                                systole_destructor destroy) {
  Payload owned(payload, destroy);
  return guarded(__func__, [&] {
    required(callback, "callback");
    auto buffers = queued_buffers("systole_on_ready", arrays, count);
    notifier().watch({callback, std::move(owned), std::move(buffers), count + 1});
  });
}
