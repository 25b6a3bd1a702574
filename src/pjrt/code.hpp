#pragma once

#include <string>

#include "ir/type.hpp"
#include "pjrt/plugin.hpp"
#include "systole/memory_use.hpp"

namespace systole::detail::pjrt {

struct Signature {
  ir::Types parameters, results;
};

/// What a compiler made of a module. It need not be on a device.
class Code {
 public:
  /// Takes over a handle.
  Code(const Plugin& plugin, PJRT_Executable* handle) : plugin_(plugin), handle_(handle) {}
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;
  ~Code();

  std::size_t result_count() const;
  /// Throws if one of them is not an array that Systole can hold.
  Signature signature() const;
  /// A serialised HloModuleProto, as the compiler left it.
  std::string optimised() const;
  MemoryUse memory() const;
  std::string serialize() const;

 private:
  const Plugin& plugin_;
  PJRT_Executable* handle_;
};

}  // namespace systole::detail::pjrt
