// Between JavaScript's values and systole.h's. All of it runs on JavaScript's thread, but `check`.
#pragma once

#include <node_api.h>
#include <systole.h>

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace binding {

/// These become an Error with a `code`, and a TypeError.
struct Failure : std::runtime_error {
  Failure(systole_status cause, const char* message) : std::runtime_error(message), status(cause) {}
  systole_status status;
};
using WrongType = std::invalid_argument;

void check(systole_status status);
void check(napi_status status);

/// Shared, so that work on another thread outlives a `dispose`.
using Array = std::shared_ptr<systole_array>;
using Executable = std::shared_ptr<systole_executable>;

/// Owns the handle that `make(&handle)` gives.
template <class Make>
Array make_array(const Make& make) {
  systole_array* handle = nullptr;
  check(make(&handle));
  return {handle, systole_array_free};
}

std::vector<Array> adopt(const std::vector<systole_array*>& handles);
std::vector<systole_array*> handles_of(const std::vector<Array>& arrays);

/// A JavaScript value. The readers throw WrongType.
struct Value {
  napi_env env;
  napi_value raw;

  double number() const;
  std::int64_t integer() const;
  std::int32_t axis() const;
  bool flag() const;
  /// It holds no zero, which would end it early in C.
  std::string text() const;
  /// Those of a Uint8Array.
  std::span<std::uint8_t> bytes() const;
  std::vector<Value> list() const;
  std::vector<std::int64_t> integers() const;
  std::vector<std::int32_t> axes() const;
  Array array() const;
  std::vector<Array> arrays() const;
  Executable executable() const;

  /// Lets go of an array or an executable now, without waiting for the collector.
  void dispose() const;
};

napi_value to_js(napi_env env, double number);
napi_value to_js(napi_env env, const char* text);
napi_value to_js(napi_env env, const std::vector<napi_value>& list);
/// Opaque objects, which free their handles when they are collected.
napi_value to_js(napi_env env, const Array& array);
napi_value to_js(napi_env env, const std::vector<Array>& arrays);
napi_value to_js(napi_env env, const Executable& executable);
napi_value undefined(napi_env env);
napi_value object(napi_env env, std::initializer_list<std::pair<const char*, napi_value>> fields);

/// The JavaScript error for the C++ exception that is being handled.
napi_value current_error(napi_env env) noexcept;

/// A call from JavaScript. A missing argument is undefined.
struct Call {
  napi_env env;
  std::array<napi_value, 6> arguments;

  Value operator[](std::size_t index) const { return {env, arguments.at(index)}; }
};
using Method = std::function<napi_value(const Call&)>;

/// Adds a function to an object. What `method` throws is thrown in JavaScript.
void define(Value target, const char* name, Method method);
void define_operations(Value exports);

}  // namespace binding
