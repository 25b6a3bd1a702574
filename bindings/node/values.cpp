#include "values.hpp"

#include <cmath>
#include <utility>

namespace binding {
namespace {

/// What an opaque object owns: one of the two, or neither once it is disposed of.
struct Held {
  Array array;
  Executable executable;
  /// The memory that the collector was told of, since it sees only a small object.
  std::int64_t bytes = 0;

  void release(napi_env env) {
    std::int64_t total = 0;
    napi_adjust_external_memory(env, -bytes, &total);
    *this = {};
  }
};

constexpr napi_type_tag kHeldTag{0x9d1f6c3a52e84b07, 0xb3a4710c8e5fd296};

napi_value hold(napi_env env, Held contents) {
  napi_value holder = object(env, {});
  auto held = std::make_unique<Held>(std::move(contents));
  const napi_finalize finalize = [](napi_env owner, void* data, void* /*hint*/) {
    const std::unique_ptr<Held> last(static_cast<Held*>(data));
    last->release(owner);
  };
  check(napi_wrap(env, holder, held.get(), finalize, nullptr, nullptr));
  std::int64_t total = 0;
  check(napi_adjust_external_memory(env, held.release()->bytes, &total));
  check(napi_type_tag_object(env, holder, &kHeldTag));
  return holder;
}

Held& held_by(Value value) {
  bool is_ours = false;
  void* data = nullptr;
  check(napi_check_object_type_tag(value.env, value.raw, &kHeldTag, &is_ours));
  if (!is_ours) throw WrongType("needs an object that Systole made");
  check(napi_unwrap(value.env, value.raw, &data));
  return *static_cast<Held*>(data);
}

void expect(bool holds, const std::string& what) {
  if (!holds) throw WrongType("needs " + what);
}

template <class T>
std::vector<T> each(Value list, T (Value::*read)() const) {
  std::vector<T> items;
  for (const Value& item : list.list()) items.push_back((item.*read)());
  return items;
}

const char* code_of(systole_status status) {
  if (status == SYSTOLE_INVALID_CALL) return "SYSTOLE_INVALID_CALL";
  return status == SYSTOLE_OUT_OF_HOST_MEMORY ? "SYSTOLE_OUT_OF_HOST_MEMORY" : "SYSTOLE_FAILED";
}

struct Named {
  std::string name;
  Method method;
};

napi_value dispatch(napi_env env, napi_callback_info info) {
  try {
    Call call{env, {}};
    std::size_t count = call.arguments.size();
    void* data = nullptr;
    check(napi_get_cb_info(env, info, &count, call.arguments.data(), nullptr, &data));
    const Named& named = *static_cast<const Named*>(data);
    try {
      return named.method(call);
    } catch (const WrongType& error) {
      throw WrongType(named.name + ": " + error.what());
    }
  } catch (...) {
    // An exception of JavaScript's own is the cause, and goes on as it is.
    bool is_pending = false;
    napi_is_exception_pending(env, &is_pending);
    if (!is_pending) napi_throw(env, current_error(env));
    return nullptr;
  }
}

}  // namespace

void check(systole_status status) {
  if (status != SYSTOLE_OK) throw Failure(status, systole_last_error());
}

void check(napi_status status) {
  if (status != napi_ok)
    throw std::runtime_error("Node-API failed with status " + std::to_string(status));
}

std::vector<Array> adopt(const std::vector<systole_array*>& handles) {
  std::vector<Array> arrays;
  arrays.reserve(handles.size());
  for (systole_array* handle : handles) arrays.emplace_back(handle, systole_array_free);
  return arrays;
}

std::vector<systole_array*> handles_of(const std::vector<Array>& arrays) {
  std::vector<systole_array*> handles;
  handles.reserve(arrays.size());
  for (const Array& array : arrays) handles.push_back(array.get());
  return handles;
}

double Value::number() const {
  double value = 0;
  expect(napi_get_value_double(env, raw, &value) == napi_ok, "a number");
  return value;
}

std::int64_t Value::integer() const {
  const double value = number();
  expect(value == std::trunc(value) && std::abs(value) <= 0x1p53, "a whole number");
  return static_cast<std::int64_t>(value);
}

std::int32_t Value::axis() const {
  expect(std::in_range<std::int32_t>(integer()), "an axis of the array");
  return static_cast<std::int32_t>(integer());
}

bool Value::flag() const {
  bool value = false;
  expect(napi_get_value_bool(env, raw, &value) == napi_ok, "a boolean");
  return value;
}

std::string Value::text() const {
  std::size_t size = 0;
  expect(napi_get_value_string_utf8(env, raw, nullptr, 0, &size) == napi_ok, "a string");
  std::string value(size, '\0');
  check(napi_get_value_string_utf8(env, raw, value.data(), size + 1, nullptr));
  expect(value.find('\0') == std::string::npos, "a string with no null character");
  return value;
}

std::span<std::uint8_t> Value::bytes() const {
  napi_typedarray_type type{};
  std::size_t size = 0;
  void* data = nullptr;
  const napi_status status =
      napi_get_typedarray_info(env, raw, &type, &size, &data, nullptr, nullptr);
  expect(status == napi_ok && type == napi_uint8_array, "a Uint8Array");
  return {static_cast<std::uint8_t*>(data), size};
}

std::vector<Value> Value::list() const {
  std::uint32_t size = 0;
  expect(napi_get_array_length(env, raw, &size) == napi_ok, "a list");
  std::vector<Value> items(size, *this);
  for (std::uint32_t i = 0; i < size; ++i) check(napi_get_element(env, raw, i, &items[i].raw));
  return items;
}

std::vector<std::int64_t> Value::integers() const { return each(*this, &Value::integer); }
std::vector<std::int32_t> Value::axes() const { return each(*this, &Value::axis); }
std::vector<Array> Value::arrays() const { return each(*this, &Value::array); }

Array Value::array() const {
  const Array& found = held_by(*this).array;
  expect(found != nullptr, "an array that has not been disposed of");
  return found;
}

Executable Value::executable() const {
  const Executable& found = held_by(*this).executable;
  expect(found != nullptr, "an executable that has not been disposed of");
  return found;
}

void Value::dispose() const { held_by(*this).release(env); }

napi_value to_js(napi_env env, double number) {
  napi_value value = nullptr;
  check(napi_create_double(env, number, &value));
  return value;
}

napi_value to_js(napi_env env, const char* text) {
  napi_value value = nullptr;
  check(napi_create_string_utf8(env, text, NAPI_AUTO_LENGTH, &value));
  return value;
}

napi_value to_js(napi_env env, const std::vector<napi_value>& list) {
  napi_value value = nullptr;
  check(napi_create_array(env, &value));
  for (std::uint32_t i = 0; i < list.size(); ++i) check(napi_set_element(env, value, i, list[i]));
  return value;
}

napi_value to_js(napi_env env, const Array& array) {
  // An array that is only recorded can be of any size, and V8 aborts at an absurd total.
  constexpr std::size_t kMostReported = std::size_t{1} << 30;
  std::size_t bytes = 0;
  check(systole_array_bytes(&bytes, array.get()));
  return hold(env,
              {.array = array, .bytes = static_cast<std::int64_t>(std::min(bytes, kMostReported))});
}

napi_value to_js(napi_env env, const std::vector<Array>& arrays) {
  std::vector<napi_value> list;
  list.reserve(arrays.size());
  for (const Array& array : arrays) list.push_back(to_js(env, array));
  return to_js(env, list);
}

napi_value to_js(napi_env env, const Executable& executable) {
  return hold(env, {.executable = executable});
}

napi_value undefined(napi_env env) {
  napi_value value = nullptr;
  check(napi_get_undefined(env, &value));
  return value;
}

napi_value object(napi_env env, std::initializer_list<std::pair<const char*, napi_value>> fields) {
  napi_value value = nullptr;
  check(napi_create_object(env, &value));
  for (const auto& [name, field] : fields) check(napi_set_named_property(env, value, name, field));
  return value;
}

napi_value current_error(napi_env env) noexcept {
  const auto text = [&](const char* characters) {
    napi_value value = nullptr;
    napi_create_string_utf8(env, characters, NAPI_AUTO_LENGTH, &value);
    return value;
  };
  napi_value error = nullptr;
  try {
    throw;
  } catch (const Failure& failure) {
    napi_create_error(env, text(code_of(failure.status)), text(failure.what()), &error);
  } catch (const WrongType& failure) {
    napi_create_type_error(env, nullptr, text(failure.what()), &error);
  } catch (const std::exception& failure) {
    napi_create_error(env, nullptr, text(failure.what()), &error);
  }
  return error;
}

void define(Value target, const char* name, Method method) {
  auto named = std::make_unique<Named>(Named{name, std::move(method)});
  napi_value function = nullptr;
  check(napi_create_function(target.env, name, NAPI_AUTO_LENGTH, dispatch, named.get(), &function));
  const napi_finalize finalize = [](napi_env /*env*/, void* data, void* /*hint*/) {
    delete static_cast<Named*>(data);
  };
  check(napi_add_finalizer(target.env, function, named.get(), finalize, nullptr, nullptr));
  std::ignore = named.release();
  check(napi_set_named_property(target.env, target.raw, name, function));
}

}  // namespace binding
