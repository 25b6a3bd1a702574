// The checks that every array function gets. A test file lists its rows:
//   SYSTOLE_FUNCTION_TABLE(Sorting, {{"sort", [](V v) { return sort(v[0]); }, {{2, 3}}}, ...})
#pragma once

#include <functional>
#include <ostream>

#include "support/arrays.hpp"

namespace systole::testing {

using Arrays = std::vector<Array>;
using V = const Arrays&;

/// An argument. Floats, and both parts of complex numbers, are from 0.2 to 0.9; integers are from 0
/// to 3.
struct Input {
  Shape shape;
  DType dtype = f64;
};

struct Function {
  /// Returns one array or several.
  class Body {
   public:
    template <class F>
    Body(F f) : f_([f](V v) { return tree::leaves(f(v)); }) {}
    Arrays operator()(V v) const { return f_(v); }

   private:
    std::function<Arrays(V)> f_;
  };

  const char* name;
  Body f;
  std::vector<Input> inputs;
  /// Part of the error for arguments whose extents are all 0, and for scalars. Where it is null,
  /// the function must work on them.
  const char* if_empty = nullptr;
  const char* if_scalar = nullptr;

  friend std::ostream& operator<<(std::ostream& out, const Function& row) {
    return out << row.name;
  }
};

class Functions : public ::testing::TestWithParam<Function> {};

/// Those of every table.
inline std::vector<Function>& all_rows() {
  static std::vector<Function> rows;
  return rows;
}

inline std::vector<Function> remembered(std::vector<Function> rows) {
  all_rows().insert(all_rows().end(), rows.begin(), rows.end());
  return rows;
}

}  // namespace systole::testing

#define SYSTOLE_FUNCTION_TABLE(Name, ...)                                                      \
  INSTANTIATE_TEST_SUITE_P(Name, Functions,                                                    \
                           ::testing::ValuesIn(remembered(std::vector<Function> __VA_ARGS__)), \
                           ::testing::PrintToStringParamName())
