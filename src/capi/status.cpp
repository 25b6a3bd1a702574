#include "capi/status.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <string_view>

namespace systole::detail::capi {
namespace {

/// Plain memory, so that a failure can be recorded with no heap left, or from an `atexit` handler.
struct LastError {
  std::array<char, 8192> text;
  /// Tells whether a callback left a message.
  std::uint64_t failures;
};
thread_local LastError last_error{};

/// A part may be the last error itself. What does not fit is cut off, between two UTF-8 characters.
systole_status record(systole_status status, std::initializer_list<std::string_view> parts) {
  std::size_t size = 0;
  for (const std::string_view part : parts) {
    std::size_t kept = std::min(part.size(), last_error.text.size() - 1 - size);
    while (kept > 0 && kept < part.size() && (part[kept] & 0xC0) == 0x80) --kept;
    std::memmove(last_error.text.data() + size, part.data(), kept);
    size += kept;
  }
  last_error.text[size] = '\0';
  ++last_error.failures;
  return status;
}

class CallbackFailure : public Error {
 public:
  CallbackFailure(systole_status returned, const std::string& message)
      : Error(message), status(returned) {}

  systole_status status;
};

}  // namespace

systole_status guarded(const char* function, FunctionRef<void()> work) noexcept {
  try {
    work();
    return SYSTOLE_OK;
  } catch (const InvalidCall& error) {
    return record(SYSTOLE_INVALID_CALL, {function, ": ", error.what()});
  } catch (const CallbackFailure& error) {
    return record(error.status, {error.what()});
  } catch (const Error& error) {
    return record(SYSTOLE_FAILED, {error.what()});
  } catch (const std::bad_alloc&) {
    return record(SYSTOLE_OUT_OF_HOST_MEMORY, {function, ": the host is out of memory"});
  } catch (const std::exception& error) {
    return record(SYSTOLE_FAILED, {function, ": ", error.what()});
  } catch (...) {
    return record(SYSTOLE_FAILED, {function, ": a callback threw; it must return a status"});
  }
}

void run_callback(FunctionRef<systole_status()> callback) {
  const std::uint64_t before = last_error.failures;
  const systole_status status = callback();
  if (status == SYSTOLE_OK) return;
  if (last_error.failures != before) throw CallbackFailure(status, last_error.text.data());
  throw CallbackFailure(
      status,
      fmt::format(
          "a function's body returned the status {}; it can give a reason with systole_fail",
          status));
}

void require_list(const void* items, std::size_t count, const char* name) {
  // No list comes near this, and a negative count that was passed as a size_t is far beyond it.
  constexpr std::size_t kLongest = std::size_t{1} << 24;
  if (count > kLongest)
    refuse("`{}` cannot have {} entries; the most is {}", name, count, kLongest);
  if (items == nullptr && count > 0) refuse("`{}` is NULL, but its count is {}", name, count);
}

}  // namespace systole::detail::capi

using namespace systole::detail::capi;

const char* systole_last_error() { return last_error.text.data(); }

systole_status systole_fail(const char* message) {
  return record(SYSTOLE_FAILED, {message == nullptr ? "a callback failed" : message});
}
