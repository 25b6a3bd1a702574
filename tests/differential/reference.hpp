// Arrays on the host that use nothing of XLA's, as the reference for random programs.
//
// Each number has a bound on how far a right answer may lie from it. That is 0 after operations
// which IEEE 754 defines to the bit, and infinite where anything goes, as after a comparison that
// rounding could decide. Derivatives are carried forwards.
#pragma once

#include <functional>
#include <vector>

#include "systole/array.hpp"

namespace systole::testing::reference {

struct Number {
  /// It holds every i64 and every f64.
  long double value = 0;
  double error = 0;

  static Number unknown();
  bool is_exact() const { return error == 0; }
  bool admits(long double actual) const;
};

struct Element {
  Number number, slope = {};
  bool varies = false;

  static Element unknown() { return {Number::unknown(), Number::unknown(), true}; }
};

enum class Unary : std::uint8_t { negative, abs, square, floor, sqrt, exp, log, sin, tanh };
enum class Binary : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  atan2,
  less,
  less_equal,
  equal,
  floor_divide,
  remainder,
  bit_and,
  bit_xor
};

bool is_float(DType dtype);
Element convert(const Element& x, DType from, DType to);
Element apply(Unary operation, const Element& x, DType dtype);
/// Of a comparison, `dtype` is the operands'.
Element apply(Binary operation, const Element& x, const Element& y, DType dtype);
/// In any order.
Element sum(const std::vector<Element>& terms, DType dtype);

using Position = std::vector<std::int64_t>;

struct Tensor {
  DType dtype;
  Shape shape;
  std::vector<Element> elements;

  /// `element` is called in row-major order.
  static Tensor build(DType dtype, const Shape& shape,
                      const std::function<Element(Position)>& element);
  static Tensor scalar(DType dtype, long double value) { return {dtype, {}, {{{value}}}}; }

  std::int64_t size() const { return std::ssize(elements); }
  int rank() const { return static_cast<int>(shape.size()); }
  /// It broadcasts.
  std::size_t offset(const Position& position) const;
  const Element& operator[](const Position& position) const { return elements[offset(position)]; }
  /// The elements along an axis through a position.
  std::vector<Element> line(Position position, int axis) const;
  Tensor row(std::int64_t index) const;
  Tensor unknown() const {
    return {dtype, shape, std::vector(elements.size(), Element::unknown())};
  }
};

Tensor stack(const std::vector<Tensor>& rows);

}  // namespace systole::testing::reference
