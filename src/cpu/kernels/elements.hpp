// The dtypes in which the kernels for images find their arrays: f32, f64 and bf16.
#pragma once

#include <cstdint>
#include <type_traits>

namespace systole::detail::kernels {

/// A bf16 is the upper half of an f32.
using Bf16Bits = std::uint16_t;

/// In what arithmetic on such elements is done.
template <typename Element>
using SumOf = std::conditional_t<std::is_same_v<Element, double>, double, float>;

}  // namespace systole::detail::kernels
