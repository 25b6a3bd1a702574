// Array's own members.
#include <cmath>
#include <cstring>
#include <limits>

#include "array/arguments.hpp"
#include "array/evaluate.hpp"
#include "array/structure.hpp"

namespace systole {
namespace {

using namespace detail;

/// Whether an integer type holds a value, once that has lost its fraction.
template <class To, class From>
bool fits(From value) {
  if constexpr (std::is_floating_point_v<From>) {
    const From end = std::ldexp(From{1}, std::numeric_limits<To>::digits);
    return value < end && std::trunc(value) >= (std::is_signed_v<To> ? -end : 0);
  } else {
    return std::in_range<To>(value);
  }
}

template <class To, class From>
To converted(From value) {
  if constexpr (Complex<To>) {
    using Part = typename To::value_type;
    return {static_cast<Part>(std::real(+value)), static_cast<Part>(std::imag(+value))};
  } else if constexpr (Complex<From>) {
    return value != From{};  // `read` lets only bool get here.
  } else {
    if constexpr (std::is_integral_v<To> && !std::is_same_v<To, bool>) {
      if (!fits<To>(+value))
        fail(
            "reading on the host: {} does not fit in {}; read it as a wider type, or convert it "
            "with astype",
            +value, dtype_of<To>);
    }
    return static_cast<To>(+value);
  }
}

/// As `ir::with_element_type`, and for the complex dtypes too.
template <class F>
void with_host_type(DType dtype, const F& f) {
  if (dtype == c64) return f(std::complex<float>{});
  if (dtype == c128) return f(std::complex<double>{});
  ir::with_element_type(dtype, f);
}

template <class From, class Decode>
void read_converted(const Array& array, DType as, void* elements, const Decode& decode) {
  using Stored = std::conditional_t<std::is_same_v<From, bool>, std::uint8_t, From>;
  std::vector<Stored> source(static_cast<std::size_t>(array.size()));
  copy_to_host(array, source.data());
  with_host_type(as, [&]<class To>(To) {
    for (std::size_t i = 0; i < source.size(); ++i) {
      const To value = converted<To>(decode(source[i]));
      std::memcpy(static_cast<char*>(elements) + i * sizeof value, &value, sizeof value);
    }
  });
}

}  // namespace

const Shape& Array::shape() const { return type_of(*this).shape; }
std::int64_t Array::shape(int axis) const { return shape()[resolve_axis("shape", axis, *this)]; }
DType Array::dtype() const { return type_of(*this).dtype; }
std::int64_t Array::size() const { return type_of(*this).size(); }

void Array::require_one_element() const {
  if (size() != 1)
    fail("item: needs an array of one element, got {}; use to_vector, any or all", type_of(*this));
}

void Array::read(DType as, void* elements) const {
  require_concrete("reading on the host", flatten(*this));
  const DType own = dtype();
  if (ir::is_complex(own) && !ir::is_complex(as) && as != boolean) {
    fail(
        "reading on the host: {} would lose its imaginary parts as {}; read it as std::complex, or "
        "use real",
        type_of(*this), as);
  }
  if (as == own) {
    copy_to_host(*this, elements);
  } else if (own == f16 || own == bf16) {
    read_converted<std::uint16_t>(*this, as, elements,
                                  [&](std::uint16_t bits) { return ir::decode_half(bits, own); });
  } else {
    with_host_type(
        own, [&]<class From>(From) { read_converted<From>(*this, as, elements, std::identity{}); });
  }
}

}  // namespace systole
