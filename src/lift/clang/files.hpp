#pragma once

#include <llvm/Support/MemoryBuffer.h>

#include <string>

#include "ir/fail.hpp"
#include "os/atomic_file.hpp"

namespace systole::detail::lift::tool {

inline std::string read_file(const std::string& path) {
  const auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer) fail("cannot read {}: {}", path, buffer.getError().message());
  return (*buffer)->getBuffer().str();
}

inline void write_file(const std::string& path, std::string_view text) {
  os::AtomicFile file(path);
  file.write(std::as_bytes(std::span(text)));
  file.commit();
}

}  // namespace systole::detail::lift::tool
