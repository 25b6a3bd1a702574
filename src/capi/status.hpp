// Where exceptions become statuses. Every C function that can fail runs its work in `guarded`.
#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string>
#include <vector>

#include "systole.h"
#include "systole/detail/function_ref.hpp"
#include "systole/error.hpp"

namespace systole::detail::capi {

/// A breach of systole.h's own rules. `guarded` puts the function's name before the message.
class InvalidCall : public Error {
 public:
  using Error::Error;
};

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw InvalidCall(fmt::format(format, std::forward<Args>(args)...));
}

/// Runs `work`. What it throws becomes the status, and the thread's last error.
systole_status guarded(const char* function, FunctionRef<void()> work) noexcept;

/// Runs a user's callback, and throws what makes `guarded` return its status and its message.
void run_callback(FunctionRef<systole_status()> callback);

template <class Pointer>
Pointer required(Pointer pointer, const char* name) {
  if (pointer == nullptr) refuse("`{}` is NULL", name);
  return pointer;
}

void require_list(const void* items, std::size_t count, const char* name);

template <class T>
std::vector<T> list_of(const T* items, std::size_t count, const char* name) {
  require_list(items, count, name);
  return {items, items + count};
}

/// The entry that a caller's index names. `what` is the plural of the entries' name.
template <class T>
const T& entry(const std::vector<T>& entries, std::size_t index, const char* what) {
  if (index >= entries.size())
    refuse("`index` is {}, and must be below the number of {}, {}", index, what, entries.size());
  return entries[index];
}

/// Zeroes those of a call's outputs that were given.
template <class... T>
void clear(T*... outputs) {
  ((outputs == nullptr ? void() : void(*outputs = T{})), ...);
}

/// A C function whose one output is what `compute` returns.
template <class T, class Compute>
systole_status answer(const char* function, T* out, const Compute& compute) noexcept {
  clear(out);
  return guarded(function, [&] {
    if (out == nullptr) refuse("the output is NULL; pass the address of a variable");
    *out = compute();
  });
}

}  // namespace systole::detail::capi
