// What the C API's handles point to. Reading order for this folder: status.hpp, this file, then
// any.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "capi/status.hpp"
#include "systole/executable.hpp"

namespace systole::detail::capi {

/// Every handle starts with its kind, since to most foreign languages they are all just pointers.
enum class Kind : std::uint32_t {  // NOLINT(performance-enum-size): other bytes must not pass for
                                   // one.
  array = 0x53594152,
  compile_options = 0x53594f50,
  executable = 0x53594558,
  function = 0x5359464e,
};

template <Kind K, class T>
struct Handle {
  using Value = T;
  static constexpr Kind kKind = K;

  explicit Handle(T held) : value(std::move(held)) {}

  Kind kind = K;
  T value;
};

struct Function {
  std::size_t result_count;
  std::function<Arrays(const Arrays&)> call;
};

}  // namespace systole::detail::capi

struct systole_array
    : systole::detail::capi::Handle<systole::detail::capi::Kind::array, systole::Array> {
  using Handle::Handle;

  /// A scope deletes its handles, so freeing one of them only drops the array.
  bool in_scope = false;
  bool freed = false;
};

struct systole_compile_options
    : systole::detail::capi::Handle<systole::detail::capi::Kind::compile_options,
                                    systole::CompileOptions> {
  using Handle::Handle;
};

struct systole_executable
    : systole::detail::capi::Handle<systole::detail::capi::Kind::executable, systole::Executable> {
  using Handle::Handle;
};

struct systole_function : systole::detail::capi::Handle<systole::detail::capi::Kind::function,
                                                        systole::detail::capi::Function> {
  using Handle::Handle;
};

namespace systole::detail::capi {

// What a handle holds. They throw for a bad one, which the message calls `name`.
const Array& get(const systole_array* handle, std::string_view name);
const CompileOptions& get(const systole_compile_options* handle, std::string_view name);
const Executable& get(const systole_executable* handle, std::string_view name);
const Function& get(const systole_function* handle, std::string_view name);
Arrays get(systole_array* const* handles, std::size_t count, const char* name);

// New handles. An array's belongs to the thread's innermost scope, if there is one.
systole_array* wrap(Array array);
inline systole_executable* wrap(Executable executable) {
  return new systole_executable(std::move(executable));
}
inline systole_function* wrap(Function function) {
  return new systole_function(std::move(function));
}

/// A C function whose output is a handle to what `compute` returns.
template <class T, class Compute>
systole_status make(const char* function, T** out, const Compute& compute) noexcept {
  return answer(function, out, [&] { return wrap(compute()); });
}

/// The same for `count` arrays. They are stored last, so the list may also be one of the inputs.
systole_status make_many(const char* function, systole_array** out, std::size_t count,
                         FunctionRef<Arrays()> compute) noexcept;

/// Throws unless a caller has made room for as many results as there will be.
void require_result_count(std::size_t given, std::size_t needed);

DType dtype_from_c(systole_dtype dtype);
systole_dtype dtype_to_c(DType dtype);

/// Owns a callback's payload from the start of the call that is given it.
class Payload {
 public:
  Payload(void* data, systole_destructor destroy) : data_(data), destroy_(destroy) {}
  Payload(Payload&& other) noexcept
      : data_(other.data_), destroy_(std::exchange(other.destroy_, nullptr)) {}
  ~Payload() {
    if (destroy_ != nullptr) destroy_(data_);
  }

  void* data() const { return data_; }

 private:
  void* data_;
  systole_destructor destroy_;
};

struct Scope;

/// Hides the thread's scopes from a callback, and in the end closes those that it left open.
class CallbackScopes {
 public:
  CallbackScopes();
  CallbackScopes(const CallbackScopes&) = delete;
  CallbackScopes& operator=(const CallbackScopes&) = delete;
  ~CallbackScopes();

 private:
  Scope* hidden_;
};

}  // namespace systole::detail::capi
