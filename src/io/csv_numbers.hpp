// From a table's cells to numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "systole/dtype.hpp"

namespace systole::detail::io {

/// An empty cell, NA and the like.
bool is_missing(std::string_view cell);

/// Whether the cell is a number, with either decimal mark.
bool is_number(std::string_view cell);

/// The decimal mark of a cell like 1,234.5 or 1.234.567, which surely has thousands separators.
std::optional<char> decimal_mark_if_grouped(std::string_view cell);

/// Reads the numbers of one table, which must all have the same decimal mark.
class CsvNumbers {
 public:
  /// If the `decimal` mark is known, the other one separates thousands.
  CsvNumbers(DType dtype, char separator, std::optional<char> decimal);

  /// The bits of a double, or of a 64-bit integer for an integer dtype. Nothing if the cell is not
  /// a number. Throws, with the end of a sentence, if the dtype cannot hold it.
  std::optional<std::uint64_t> read(std::string_view cell);

  /// Throws if the cells that were read leave the decimal mark in doubt.
  void require_clear_marks() const;

 private:
  /// What the cells so far have shown of a comma, or of a point.
  struct Mark {
    std::string example;
    bool is_surely_decimal = false;
  };

  std::uint64_t as_integer(std::string_view plain, double value) const;
  std::uint64_t as_float(std::string_view plain, double value) const;

  DType dtype_;
  FloatInfo float_limits_;
  IntegerInfo integer_limits_;
  char separator_;
  std::optional<char> decimal_;
  Mark comma_, point_;
  std::string plain_;
};

}  // namespace systole::detail::io
