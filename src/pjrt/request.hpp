#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>

#include "ir/lists.hpp"
#include "pjrt/discovery.hpp"
#include "pjrt/plugin.hpp"

namespace systole::detail::pjrt {

/// Fields of XLA's DebugOptions, by name.
using Flags = std::map<std::string, std::variant<bool, std::int64_t, std::string>>;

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
  Request(Platform platform, std::string_view module, const Flags& flags = {},
          const Assignment& devices = {});

  Padded<PJRT_Program> program;
  /// A serialised CompileOptionsProto.
  std::string options;
};

}  // namespace systole::detail::pjrt
