#pragma once

#include <string>
#include <string_view>

#include "pjrt/discovery.hpp"
#include "pjrt/plugin.hpp"

namespace systole::detail::pjrt {

/// Settings of XLA's CPU compiler that suit only some programs.
struct Tuning {
  /// Use AVX-512 where the processor has it.
  bool wide_vectors = false;
  /// The newer code generator can take minutes over thousands of fused operations. Without it,
  /// scatters become loops.
  bool older_generator = false;
};

/// What a plugin needs to compile a module, which must outlive this, for one device.
struct Request {
  Request(Platform platform, std::string_view module, Tuning tuning = {});

  Padded<PJRT_Program> program;
  /// A serialised CompileOptionsProto.
  std::string options;
};

}  // namespace systole::detail::pjrt
