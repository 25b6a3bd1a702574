#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

#include "systole/dtype.hpp"
#include "systole/error.hpp"

namespace systole {

namespace detail {
struct Cell;
struct Access;
}  // namespace detail

// These are in systole/indexing.hpp.
class Indices;
class At;

/// An immutable n-dimensional array on the device. Copying is cheap, since copies share their
/// elements.
///
/// Outside `jit`, evaluation is lazy: operations are recorded, and run as one cached program when a
/// value is read. Inside a transform an array is traced: it has a shape and a dtype, but no value.
class Array {
 public:
  /// Holds nothing. It can be assigned to; any other use throws.
  Array() = default;
  Array(const Array&) = default;
  Array(Array&&) = default;
  ~Array() = default;
  /// Only a variable can be assigned to, so `x[0] = y` does not compile: use `x = x.at(0).set(y)`.
  Array& operator=(const Array&) & = default;
  Array& operator=(Array&&) & = default;

  const Shape& shape() const;
  /// The size of one axis. Here and in every function, a negative axis counts from the end.
  std::int64_t shape(int axis) const;
  DType dtype() const;
  int ndim() const { return static_cast<int>(shape().size()); }
  std::int64_t size() const;

  /// The only element, converted to `T`. Reading waits for the device.
  template <Element T>
  T item() const {
    require_one_element();
    T value{};
    read(dtype_of<T>, &value);
    return value;
  }

  /// The elements in row-major order, converted to `T`. If `T` is an integer, floats are truncated,
  /// and a value that does not fit throws. A complex array can be read only as complex or as bool.
  template <Element T>
  std::vector<T> to_vector() const {
    if constexpr (std::is_same_v<T, bool>) {
      std::vector<std::uint8_t> bytes(static_cast<std::size_t>(size()));
      read(boolean, bytes.data());
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<T> values(static_cast<std::size_t>(size()));
      read(dtype_of<T>, values.data());
      return values;
    }
  }

  explicit operator bool() const { return item<bool>(); }

  /// NumPy's indexing: `x[2]`, `x[rows]`, `x[{slice(1, {}, 2), newaxis, columns}]`.
  Array operator[](std::int64_t index) const;
  Array operator[](const Array& indices) const;
  Array operator[](const Indices& indices) const;
  template <class T>
    requires(std::is_floating_point_v<T> || std::is_same_v<T, bool>)
  Array operator[](T not_an_index) const = delete;

  /// Selects elements to update in a copy, like JAX's `x.at[...]`: `x = x.at({2, slice()}).set(0)`.
  At at(const Indices& indices) const;

 private:
  friend struct detail::Access;
  void require_one_element() const;
  void read(DType as, void* elements) const;

  std::shared_ptr<detail::Cell> cell_;
};

/// An array or a C++ number. A number is weakly typed: it takes the dtype of the array that it is
/// combined with. If it is of a higher kind than the array, in the order bool, integer, float,
/// complex, the result is i32, a float or a complex dtype.
class Operand {
 public:
  Operand(Array array) : array_(std::move(array)) {}
  template <Element T>
  Operand(T number) : is_number_(true), dtype_(dtype_of<T>) {
    if constexpr (detail::Complex<T>) {
      real_ = number.real();
      imag_ = number.imag();
    } else {
      real_ = static_cast<double>(number);
    }
    if constexpr (std::is_integral_v<T>) integer_ = static_cast<std::int64_t>(+number);
  }

 private:
  friend struct detail::Access;
  Array array_;
  bool is_number_ = false;
  DType dtype_ = f32;
  double real_ = 0, imag_ = 0;
  std::int64_t integer_ = 0;
};

namespace detail {

using Arrays = std::vector<Array>;

Array from_host(DType dtype, const Shape& shape, const void* elements, std::size_t count);

/// A contiguous container of numbers, or a std::vector<bool>.
template <class Range>
concept Elements = Element<typename Range::value_type> &&
                   (std::is_same_v<Range, std::vector<bool>> ||
                    requires(const Range& range) { range.data(), range.size(); });

}  // namespace detail

// These copy their data to the device. The dtype follows the element type.

template <Element T>
Array array(T scalar) {
  return detail::from_host(dtype_of<T>, {}, &scalar, 1);
}

template <detail::Elements Range>
Array array(const Range& elements, const Shape& shape) {
  constexpr DType kDType = dtype_of<typename Range::value_type>;
  if constexpr (std::is_same_v<Range, std::vector<bool>>) {
    const std::vector<std::uint8_t> bytes(elements.begin(), elements.end());
    return detail::from_host(kDType, shape, bytes.data(), bytes.size());
  } else {
    return detail::from_host(kDType, shape, elements.data(), elements.size());
  }
}

template <detail::Elements Range>
Array array(const Range& elements) {
  return systole::array(elements, Shape{static_cast<std::int64_t>(elements.size())});
}

template <Element T>
Array array(std::initializer_list<T> elements, const Shape& shape) {
  return detail::from_host(dtype_of<T>, shape, elements.begin(), elements.size());
}

template <Element T>
Array array(std::initializer_list<T> elements) {
  return systole::array(elements, Shape{static_cast<std::int64_t>(elements.size())});
}

template <Element T>
Array array(std::initializer_list<std::initializer_list<T>> rows) {
  const std::size_t columns = rows.size() == 0 ? 0 : rows.begin()->size();
  std::vector<T> elements;
  for (const auto& row : rows) {
    if (row.size() != columns) throw Error("array: the rows must all have the same length");
    for (const T element : row) elements.push_back(element);
  }
  return systole::array(
      elements, {static_cast<std::int64_t>(rows.size()), static_cast<std::int64_t>(columns)});
}

}  // namespace systole
