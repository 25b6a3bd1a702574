#pragma once

#include <span>

namespace systole::detail::kernels {

/// Maps one f32 buffer to one of equal size by adding 1. XLA reports success even when it refuses
/// a handler, so only running this one proves that registration worked.
constexpr const char* kProbe = "systole_probe";

/// Takes any one buffer, and has an empty result.
constexpr const char* kNothing = "systole_nothing";

/// A custom call's target name and its `XLA_FFI_Handler`.
struct Handler {
  const char* name;
  void* function;
};

/// Every handler to register for the platform `Host`.
std::span<const Handler> handlers();

}  // namespace systole::detail::kernels
