#pragma once

#include <string>
#include <string_view>

#include "cpu/plugin/workarounds.hpp"
#include "ir/lists.hpp"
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

/// The ids of the devices that a program is for. With none, it is for the plugin's first.
struct Assignment {
  ir::Dims ids = {};
  /// Whether the module has a mesh, of these devices.
  bool is_partitioned = false;
  /// Whether each run names its device instead.
  bool is_portable = false;
};

/// What a plugin needs to compile a module, which must outlive this.
struct Request {
  Request(Platform platform, std::string_view module, Tuning tuning = {},
          const Assignment& devices = {}, const Workarounds& workarounds = {});

  Padded<PJRT_Program> program;
  /// A serialised CompileOptionsProto.
  std::string options;
};

}  // namespace systole::detail::pjrt
