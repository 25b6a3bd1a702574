// What the other layers tell a profile. With no profile running, each of these costs one load.
#pragma once

#include <fmt/core.h>

#include <atomic>
#include <concepts>
#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <string_view>

namespace systole::detail::profile {

/// False once it is known that no profile is running. It starts true, so that the first span looks
/// at SYSTOLE_PROFILE even if it comes before this library's static initialisers.
extern std::atomic<bool> may_be_running;

enum class Category : std::uint8_t { user, start, trace, compile, transfer, launch, wait, run };

/// A stretch of this thread's time, from construction to destruction.
class Span {
 public:
  /// Throws if SYSTOLE_PROFILE names a file that cannot be written.
  Span(Category category, std::string_view name) {
    if (may_be_running.load(std::memory_order_relaxed)) begin(category, name);
  }
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;
  ~Span() {
    if (open_ != nullptr) end();
  }

  /// Whether it is being recorded.
  explicit operator bool() const { return open_ != nullptr; }

  /// Adds a detail: an integer, or anything that fmt can print.
  template <class T>
  void note(std::string_view key, const T& value) {
    if (open_ == nullptr) return;
    if constexpr (std::integral<T>) {
      add_json(key, fmt::format("{}", value));
    } else {
      add_text(key, fmt::format("{}", value));
    }
  }

  /// Only on a span that is being recorded: it launched a run of the program `name`. The result
  /// must be called once, from any thread, when that run ends, with its failure if it has one.
  std::function<void(std::exception_ptr)> launched(std::string_view name);

 private:
  struct Open;

  void begin(Category category, std::string_view name);
  void end() noexcept;
  void add_json(std::string_view key, std::string_view json);
  void add_text(std::string_view key, std::string_view text);

  Open* open_ = nullptr;  // Owned. A smart pointer would cost a call where nothing is recorded.
};

}  // namespace systole::detail::profile
