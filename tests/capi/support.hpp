// The tests in this folder use systole.h alone. The sanitizer build finds what they leak.
#pragma once

#include <gtest/gtest.h>
#include <systole.h>

#include <cmath>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace systole::testing::c {

using Extents = std::vector<int64_t>;
using Handles = std::span<systole_array* const>;
using Executable = std::shared_ptr<systole_executable>;
using Function = std::shared_ptr<systole_function>;

inline void check(systole_status status) {
  if (status != SYSTOLE_OK) throw std::runtime_error(systole_last_error());
}

/// The one output of a function that must succeed.
template <class T, class... Parameters, class... Args>
T call(systole_status (*f)(T*, Parameters...), Args... args) {
  T out{};
  check(f(&out, args...));
  return out;
}

inline Executable own(systole_executable* handle) { return {handle, systole_executable_free}; }
inline Function own(systole_function* handle) { return {handle, systole_function_free}; }

inline ::testing::AssertionResult fails(systole_status status, systole_status expected,
                                        std::string_view cause) {
  const std::string_view message = systole_last_error();
  if (status == expected && message.find(cause) != std::string_view::npos)
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "status " << status << ", last error: " << message;
}

/// Whether a function fails so, and clears its output.
template <class T, class... Parameters, class... Args>
::testing::AssertionResult fails(systole_status expected, std::string_view cause,
                                 systole_status (*f)(T*, Parameters...), Args... args) {
  T out{};
  std::fill_n(reinterpret_cast<char*>(&out), sizeof(T[1]), 1);
  auto result = fails(f(&out, args...), expected, cause);
  return result && out != T{} ? ::testing::AssertionFailure() << "the output was not cleared"
                              : result;
}

template <class T = float>
systole_array* array(const std::vector<T>& elements, const Extents& shape,
                     systole_dtype dtype = SYSTOLE_F32) {
  return call(systole_array_from_host, dtype, shape.data(), shape.size(), elements.data(),
              elements.size() * sizeof(T));
}

inline systole_array* vector(const std::vector<float>& elements) {
  return array(elements, {std::ssize(elements)});
}
inline systole_array* integers(const std::vector<int32_t>& elements) {
  return array(elements, {std::ssize(elements)}, SYSTOLE_I32);
}
inline systole_array* scalar(double value, systole_dtype dtype = SYSTOLE_F32) {
  return call(systole_scalar, dtype, value);
}

/// As in "f32[2,3]".
inline std::string type_name(systole_dtype dtype, std::span<const int64_t> shape) {
  std::string out = call(systole_dtype_name, dtype) + std::string("[");
  for (const int64_t extent : shape) out += (out.back() == '[' ? "" : ",") + std::to_string(extent);
  return out + ']';
}

inline std::string type_name(const systole_array* x) {
  const int64_t* shape = nullptr;
  size_t rank = 0;
  check(systole_array_shape(&shape, &rank, x));
  return type_name(call(systole_array_dtype, x), {shape, rank});
}

template <class T>
std::vector<T> elements(const systole_array* x) {
  std::vector<T> out(call(systole_array_bytes, x) / sizeof(T));
  check(systole_array_to_host(out.data(), out.size() * sizeof(T), x));
  return out;
}

inline std::vector<double> numbers(const systole_array* x) {
  const auto widened = [](const auto& list) {
    return std::vector<double>(list.begin(), list.end());
  };
  switch (call(systole_array_dtype, x)) {
    case SYSTOLE_BOOL:
      return widened(elements<uint8_t>(x));
    case SYSTOLE_I32:
      return widened(elements<int32_t>(x));
    case SYSTOLE_U32:
      return widened(elements<uint32_t>(x));
    case SYSTOLE_F32:
      return widened(elements<float>(x));
    default:
      return elements<double>(call(systole_astype, x, SYSTOLE_F64));
  }
}

/// Whether `x` has this type, and these elements to within some f32 roundings.
inline ::testing::AssertionResult is(const systole_array* x, const std::string& type,
                                     const std::vector<double>& expected) {
  if (type_name(x) != type)
    return ::testing::AssertionFailure() << "is " << type_name(x) << ", not " << type;
  const std::vector<double> actual = numbers(x);
  const auto close = [](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) ||
           std::abs(a - b) <= 4e-6 * std::max(1.0, std::abs(b));
  };
  if (std::equal(actual.begin(), actual.end(), expected.begin(), expected.end(), close))
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "is " << ::testing::PrintToString(actual);
}

/// A function whose body is a lambda, run in a scope.
using Body = std::function<void(systole_array** results, Handles arguments)>;
inline Function function(size_t result_count, Body body) {
  const systole_function_body run = [](systole_array** results, size_t,
                                       systole_array* const* arguments, size_t count,
                                       void* payload) -> systole_status {
    try {
      check(systole_scope_begin());
      (*static_cast<Body*>(payload))(results, {arguments, count});
      return SYSTOLE_OK;
    } catch (const std::exception& error) {
      return systole_fail(error.what());
    }
  };
  const systole_destructor destroy = [](void* payload) { delete static_cast<Body*>(payload); };
  return own(call(systole_function_new, result_count, run, new Body(std::move(body)), destroy));
}

inline std::vector<systole_array*> run(const Function& f,
                                       const std::vector<systole_array*>& arguments) {
  std::vector<systole_array*> results(call(systole_function_result_count, f.get()));
  check(systole_function_call(results.data(), results.size(), f.get(), arguments.data(),
                              arguments.size()));
  return results;
}

inline std::vector<systole_array*> run(const Executable& program,
                                       const std::vector<systole_array*>& arguments) {
  std::vector<systole_array*> results(call(systole_executable_result_count, program.get()));
  check(systole_execute(results.data(), results.size(), program.get(), arguments.data(),
                        arguments.size()));
  return results;
}

/// Frees a test's arrays.
class Scoped : public ::testing::Test {
 protected:
  void SetUp() override { check(systole_scope_begin()); }
  void TearDown() override { check(systole_scope_end()); }
};

}  // namespace systole::testing::c
