// The values of the cases' language, and how they become the arguments of C++ functions.
#pragma once

#include <any>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>

#include "systole/tree.hpp"

namespace conformance {

using namespace systole;

using Arrays = std::vector<Array>;
using Function = std::function<Arrays(const Arrays&)>;

/// Nothing, a bool, std::int64_t, std::uint64_t, double, std::complex<double> or std::string, a
/// List, a Function, or Arrays, of which a single one stands for itself.
using Value = std::any;
using List = std::vector<Value>;

template <class T>
const T* held(const Value& value) {
  return std::any_cast<T>(&value);
}

/// Chooses among the overloads of `decode`, and lets later files add to them.
template <class T>
struct As {};

template <class T>
T from(const Value& value) {
  return decode(value, As<T>{});
}

template <class T>
T decode(const Value& value, As<T> /*tag*/) {
  if constexpr (std::is_arithmetic_v<T>) {
    if (const auto* integer = held<std::int64_t>(value)) return static_cast<T>(*integer);
  }
  return std::any_cast<T>(value);
}

template <class T>
std::optional<T> decode(const Value& value, As<std::optional<T>> /*tag*/) {
  return value.has_value() ? std::optional(from<T>(value)) : std::nullopt;
}

template <class T>
std::vector<T> decode(const Value& value, As<std::vector<T>> /*tag*/) {
  std::vector<T> items;
  for (const Value& item : std::any_cast<const List&>(value)) items.push_back(from<T>(item));
  return items;
}

inline Value decode(const Value& value, As<Value> /*tag*/) { return value; }
/// Nested lists are flattened.
Arrays decode(const Value& value, As<Arrays> tag);
Array decode(const Value& value, As<Array> tag);
Operand decode(const Value& value, As<Operand> tag);
DType decode(const Value& value, As<DType> tag);

/// The enumerator that a string names, given all their names in order.
template <class Enum>
Enum named(const Value& value, std::initializer_list<std::string_view> names) {
  const auto name = from<std::string>(value);
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names.begin()[i] == name) return static_cast<Enum>(i);
  }
  throw std::invalid_argument("no enumerator is called " + name);
}

using Builtin = std::function<Arrays(const List&)>;
using Builtins = std::map<std::string, Builtin>;

template <class Result, class... Parameters, std::size_t... I>
Arrays call(Result (*f)(Parameters...), const List& arguments, std::index_sequence<I...> /*all*/) {
  if (arguments.size() != sizeof...(I)) throw std::invalid_argument("wrong number of arguments");
  return tree::leaves(f(from<std::decay_t<Parameters>>(arguments[I])...));
}

/// `f`, with every argument decoded as its parameter's type.
template <class Result, class... Parameters>
Builtin builtin(Result (*f)(Parameters...)) {
  return [f](const List& arguments) {
    return call(f, arguments, std::index_sequence_for<Parameters...>{});
  };
}

Builtins array_functions();
Builtins transforms();
Builtins layers();

}  // namespace conformance
