// Elementary functions of whole arrays. XLA would call the C library for each element.
#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (the arguments) -> (their function), in f32 or f64, with the setting (an `Elementary`)
constexpr const char* kElementary = "systole_elementary";

// clang-format off
/// Stored executables hold these functions' positions, so new ones go last.
#define SYSTOLE_ELEMENTARY(X, ...)                                                               \
  X(sin, __VA_ARGS__) X(cos, __VA_ARGS__) X(tan, __VA_ARGS__) X(asin, __VA_ARGS__)               \
  X(acos, __VA_ARGS__) X(atan, __VA_ARGS__) X(sinh, __VA_ARGS__) X(cosh, __VA_ARGS__)            \
  X(asinh, __VA_ARGS__) X(acosh, __VA_ARGS__) X(atanh, __VA_ARGS__) X(exp2, __VA_ARGS__)         \
  X(expm1, __VA_ARGS__) X(log, __VA_ARGS__) X(log1p, __VA_ARGS__) X(cbrt, __VA_ARGS__)           \
  X(erf, __VA_ARGS__) X(lgamma, __VA_ARGS__) X(exp, __VA_ARGS__)
// clang-format on

enum class Elementary : std::uint8_t {
  atan2,
  fmod,
#define SYSTOLE_ENUMERATOR(name, ...) name,
  SYSTOLE_ELEMENTARY(SYSTOLE_ENUMERATOR, )
#undef SYSTOLE_ENUMERATOR
};

constexpr bool takes_two(Elementary function) { return function <= Elementary::fmod; }

template <typename Float>
struct ElementaryCall {
  Elementary function;
  Index size;
  const Float* x;
  const Float* second = nullptr;
};

/// To about an ulp, mostly by SLEEF. A result does not depend on the element's place or neighbours.
template <typename Float>
void elementary(const ElementaryCall<Float>& call, Float* result, Threads& threads);

}  // namespace systole::detail::kernels
