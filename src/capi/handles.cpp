#include "capi/handles.hpp"

#include <algorithm>
#include <cstring>
#include <deque>

namespace systole::detail::capi {

struct Scope {
  Scope* outer;
  std::deque<systole_array> handles;
};

namespace {

thread_local Scope* innermost = nullptr;

void end_scope() { delete std::exchange(innermost, innermost->outer); }

template <class T>
const typename T::Value& checked(const T* handle, std::string_view name, std::string_view type) {
  if (handle == nullptr)
    refuse("`{}` is a NULL handle; check the status of the call that should have made it", name);
  Kind kind = T::kKind;
  std::memcpy(&kind, static_cast<const void*>(handle), sizeof kind);
  if (kind != T::kKind) refuse("`{}` is not a {}", name, type);
  return handle->value;
}

/// In the order of systole.h's constants, from 1.
constexpr std::array kDTypes{boolean, i8,  i16,  i32, i64, u8,  u16, u32,
                             u64,     f16, bf16, f32, f64, c64, c128};

}  // namespace

const Array& get(const systole_array* handle, std::string_view name) {
  const Array& array = checked(handle, name, "systole_array");
  if (handle->freed) refuse("`{}` has been freed", name);
  return array;
}

const CompileOptions& get(const systole_compile_options* handle, std::string_view name) {
  return checked(handle, name, "systole_compile_options");
}

const Executable& get(const systole_executable* handle, std::string_view name) {
  return checked(handle, name, "systole_executable");
}

const Function& get(const systole_function* handle, std::string_view name) {
  return checked(handle, name, "systole_function");
}

Arrays get(systole_array* const* handles, std::size_t count, const char* name) {
  require_list(static_cast<const void*>(handles), count, name);
  Arrays arrays;
  arrays.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    arrays.push_back(get(handles[i], fmt::format("{}[{}]", name, i)));
  return arrays;
}

systole_array* wrap(Array array) {
  if (innermost == nullptr) return new systole_array(std::move(array));
  systole_array& handle = innermost->handles.emplace_back(std::move(array));
  handle.in_scope = true;
  return &handle;
}

systole_status make_many(const char* function, systole_array** out, std::size_t count,
                         FunctionRef<Arrays()> compute) noexcept {
  std::span<systole_array*> outputs;
  std::vector<systole_array*> made;
  const systole_status status = guarded(function, [&] {
    require_list(static_cast<const void*>(out), count, "results");
    outputs = {out, count};
    made.reserve(count);
    const Arrays arrays = compute();
    require_result_count(count, arrays.size());
    for (const Array& array : arrays) made.push_back(wrap(array));
  });
  if (status == SYSTOLE_OK) {
    std::ranges::copy(made, outputs.begin());
  } else {
    std::ranges::for_each(made, systole_array_free);
    std::ranges::fill(outputs, nullptr);
  }
  return status;
}

void require_result_count(std::size_t given, std::size_t needed) {
  if (given != needed)
    refuse("`result_count` is {}, and must be the number of results, {}", given, needed);
}

DType dtype_from_c(systole_dtype dtype) {
  if (dtype < 1 || dtype > std::ssize(kDTypes))
    refuse("{} is not a dtype; pass a constant such as SYSTOLE_F32", dtype);
  return kDTypes[dtype - 1];
}

systole_dtype dtype_to_c(DType dtype) {
  return static_cast<systole_dtype>(std::ranges::find(kDTypes, dtype) - kDTypes.begin() + 1);
}

CallbackScopes::CallbackScopes() : hidden_(std::exchange(innermost, nullptr)) {}

CallbackScopes::~CallbackScopes() {
  while (innermost != nullptr) end_scope();
  innermost = hidden_;
}

}  // namespace systole::detail::capi

using namespace systole::detail::capi;

systole_status systole_scope_begin() {
  return guarded(__func__, [] { innermost = new Scope{innermost, {}}; });
}

systole_status systole_scope_end() {
  return guarded(__func__, [] {
    if (innermost == nullptr) refuse("no scope is open here; call systole_scope_begin first");
    end_scope();
  });
}

systole_status systole_array_retain(systole_array** out, const systole_array* x) {
  return answer(__func__, out, [&] { return new systole_array(get(x, "x")); });
}

void systole_array_free(systole_array* x) {
  if (x == nullptr || !x->in_scope) {
    delete x;
  } else {
    x->value = {};
    x->freed = true;
  }
}

systole_status systole_executable_retain(systole_executable** out,
                                         const systole_executable* executable) {
  return make(__func__, out, [&] { return get(executable, "executable"); });
}

void systole_executable_free(systole_executable* executable) { delete executable; }

systole_status systole_function_retain(systole_function** out, const systole_function* f) {
  return make(__func__, out, [&] { return get(f, "f"); });
}

void systole_function_free(systole_function* f) { delete f; }
