// SLEEF's functions of one vector, for each width. <sleef.h> declares only those that the
// compiler's flags allow, whereas the kernels choose their instruction set at run time.
#pragma once

#include "cpu/kernels/elementary.hpp"

namespace systole::detail::kernels {

/// `Vector` has so many lanes of `Float`, and there is a member for each function.
template <typename Float, int Lanes>
struct Sleef;

#define SYSTOLE_SLEEF_DECLARE(name, Vector, suffix) Vector Sleef_##name##suffix##_u10(Vector);
#define SYSTOLE_SLEEF_MEMBER(name, Vector, suffix) \
  static constexpr auto name = Sleef_##name##suffix##_u10;

#define SYSTOLE_SLEEF(Float, lanes, suffix)                                   \
  using Sleef_##suffix [[gnu::vector_size((lanes) * sizeof(Float))]] = Float; \
  extern "C" {                                                                \
  Sleef_##suffix Sleef_atan2##suffix##_u10(Sleef_##suffix, Sleef_##suffix);   \
  SYSTOLE_ELEMENTARY(SYSTOLE_SLEEF_DECLARE, Sleef_##suffix, suffix)           \
  }                                                                           \
  template <>                                                                 \
  struct Sleef<Float, lanes> {                                                \
    using Vector = Sleef_##suffix;                                            \
    SYSTOLE_SLEEF_MEMBER(atan2, Vector, suffix)                               \
    SYSTOLE_ELEMENTARY(SYSTOLE_SLEEF_MEMBER, Vector, suffix)                  \
  };

SYSTOLE_SLEEF(float, 4, f4)
SYSTOLE_SLEEF(double, 2, d2)
#ifdef __x86_64__
SYSTOLE_SLEEF(float, 8, f8)
SYSTOLE_SLEEF(double, 4, d4)
SYSTOLE_SLEEF(float, 16, f16)
SYSTOLE_SLEEF(double, 8, d8)
#endif

}  // namespace systole::detail::kernels
