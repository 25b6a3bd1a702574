// Where the numbers of a C++ value are, grouped into the arrays that a lifted function has for it.
#pragma once

#include <complex>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "systole/lifted.hpp"

namespace systole::testing {

struct Column {
  DType dtype = f64;
  Shape shape;
  /// In row-major order. A complex number has two, one for each part.
  std::vector<void*> addresses;
  bool is_long_double = false;
};
/// By dotted path.
using Columns = std::map<std::string, Column>;

/// A part of a value: the path to it, and the extents of the arrays that it lies in.
struct Part {
  Columns* columns = nullptr;
  std::string path = {};
  Shape shape = {};

  /// The member at `position` in a list of names with commas.
  Part member(std::string_view names, int position) const;
  Part element(std::int64_t extent) const;
  void number(void* address, DType dtype, bool is_long_double = false) const;
};

template <class T>
struct Members;

/// Lists the members of a struct, in this namespace. LIFTED_MEMBERS follows a template's head.
#define LIFTED_STRUCT(Type, ...) \
  template <>                    \
  LIFTED_MEMBERS(Type, __VA_ARGS__)
#define LIFTED_MEMBERS(Type, ...)                       \
  struct Members<Type> {                                \
    static constexpr const char* kNames = #__VA_ARGS__; \
    static auto of(auto& object) {                      \
      auto& [__VA_ARGS__] = object;                     \
      return std::tie(__VA_ARGS__);                     \
    }                                                   \
  }

template <class First, class Second>
struct Members<std::pair<First, Second>> {
  static constexpr const char* kNames = "first, second";
  static auto of(std::pair<First, Second>& pair) { return std::tie(pair.first, pair.second); }
};

template <class T>
void describe(T& value, const Part& part) {
  if constexpr (std::is_enum_v<T>) {
    part.number(&value, dtype_of<std::underlying_type_t<T>>);
  } else if constexpr (std::is_same_v<T, long double>) {
    part.number(&value, f64, true);
  } else if constexpr (detail::Complex<T>) {
    for (int i = 0; i < 2; ++i)
      part.number(reinterpret_cast<typename T::value_type*>(&value) + i, dtype_of<T>);
  } else if constexpr (std::is_arithmetic_v<T>) {
    part.number(&value, dtype_of<T>);
  } else if constexpr (std::is_array_v<T> || detail::is_std_array<T>) {
    for (auto& element : value) describe(element, part.element(std::ssize(value)));
  } else if constexpr (requires { T::Coefficients::SizeAtCompileTime; }) {
    describe(value.coeffs(), part);
  } else if constexpr (requires { T::SizeAtCompileTime; }) {
    const Part inner = T::IsVectorAtCompileTime ? part.element(value.size())
                                                : part.element(value.rows()).element(value.cols());
    for (std::int64_t row = 0; row < value.rows(); ++row)
      for (std::int64_t column = 0; column < value.cols(); ++column)
        describe(value(row, column), inner);
  } else {
    int position = 0;
    std::apply(
        [&](auto&... each) { (describe(each, part.member(Members<T>::kNames, position++)), ...); },
        Members<T>::of(value));
  }
}

template <class T>
Columns columns_of(T& value) {
  Columns columns;
  describe(value, {&columns});
  return columns;
}

/// A number that was read from a column. Floats are in `real`, and all else is in `bits`.
struct Number {
  double real = 0;
  std::uint64_t bits = 0;
};
/// The numbers of several values: column after column, and value after value.
using Row = std::vector<Number>;

bool is_floating(DType dtype);
Row read_row(const std::vector<Columns>& values);
void write_row(const std::vector<Columns>& values, const Row& row);
/// The column that each number of a row belongs to, with its path.
std::vector<const Columns::value_type*> owners(const std::vector<Columns>& values);

/// Arrays that have the rows along their first axis, and the way back.
std::vector<Fields> to_device(const std::vector<Columns>& values, const std::vector<Row>& rows);
std::vector<Row> to_host(const std::vector<Fields>& arrays, std::size_t count);

}  // namespace systole::testing
