#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <vector>

namespace systole {

/// The element type of an array. The values are also reachable as `systole::f32` and so on.
enum class DType : std::uint8_t {
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f16,
  bf16,
  f32,
  f64,
  c64,
  c128,
};
using enum DType;

/// The size of each axis. A scalar has the empty shape.
using Shape = std::vector<std::int64_t>;

/// "bool", "i32", "f32" and so on.
std::string_view to_string(DType dtype);

/// The bytes that one element takes.
std::size_t itemsize(DType dtype);

/// The dtype of an operation on arrays of these two dtypes, by JAX's promotion table.
DType result_type(DType a, DType b);

/// The limits of a float dtype, or of each part of a complex one.
struct FloatInfo {
  int bits;
  double eps, max, min, smallest_normal;
};
FloatInfo finfo(DType dtype);

struct IntegerInfo {
  int bits;
  std::int64_t min;
  std::uint64_t max;
};
IntegerInfo iinfo(DType dtype);

/// Whether promoting the two dtypes gives `to`.
inline bool can_cast(DType from, DType to) { return result_type(from, to) == to; }

/// `kind` is "bool", "signed integer", "unsigned integer", "integral", "real floating",
/// "complex floating" or "numeric".
bool isdtype(DType dtype, std::string_view kind);

namespace detail {
template <class T>
concept Complex = std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;
}  // namespace detail

/// A C++ type that arrays can be made from and read as.
template <class T>
concept Element =
    (std::is_arithmetic_v<T> && !std::is_same_v<T, long double>) || detail::Complex<T>;

/// The dtype that holds a `T`.
template <Element T>
inline constexpr DType dtype_of = [] {
  if constexpr (std::is_same_v<T, bool>) {
    return boolean;
  } else if constexpr (detail::Complex<T>) {
    return sizeof(T) == 8 ? c64 : c128;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? f32 : f64;
  } else if constexpr (std::is_signed_v<T>) {
    return sizeof(T) == 1 ? i8 : sizeof(T) == 2 ? i16 : sizeof(T) == 4 ? i32 : i64;
  } else {
    return sizeof(T) == 1 ? u8 : sizeof(T) == 2 ? u16 : sizeof(T) == 4 ? u32 : u64;
  }
}();

}  // namespace systole
