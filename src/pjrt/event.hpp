#pragma once

#include <exception>
#include <functional>

#include "pjrt/plugin.hpp"
#include "profile/span.hpp"

namespace systole::detail::pjrt {

/// The end of some work on a device.
class Event {
 public:
  /// Takes over a handle. `doing` opens the message of a failure, and must be a literal.
  Event(const Plugin& plugin, std::string_view doing, PJRT_Event* handle)
      : plugin_(plugin), doing_(doing), handle_(handle) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  bool is_ready() const;

  /// Throws if the work failed.
  void wait() const;

  /// As `Buffer::on_ready`. The event need not live until the call.
  void on_ready(std::function<void(std::exception_ptr)> done) const;

  /// Shows the work in the profile that records `launch`, as a run of the program `name`.
  void record_run(profile::Span& launch, std::string_view name) const;

 private:
  const Plugin& plugin_;
  std::string_view doing_;
  PJRT_Event* handle_;
};

}  // namespace systole::detail::pjrt
