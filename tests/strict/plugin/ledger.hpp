// The plugin's accounts: its handles, its memory, and how it has been misused.
#pragma once

#include <pjrt_c_api.h>

#include <algorithm>
#include <string>

#include "controls.hpp"

/// Thrown inside the plugin, and handed out at its edge.
struct PJRT_Error {
  PJRT_Error_Code code;
  std::string message;
};

namespace strict {

[[noreturn]] void refuse(PJRT_Error_Code code, const std::string& message);
/// A refusal that is also remembered, since a destructor would drop the error.
[[noreturn]] void misuse(const std::string& message);
std::int64_t take_misuses();

/// Refuses a struct that has no room for the fields of a newer version, or has garbage in them.
template <class Struct>
void check_size(const Struct& given) {
  if (given.struct_size < sizeof given + kGrowth) {
    misuse("a struct has " + std::to_string(given.struct_size) + " bytes, and this version's has " +
           std::to_string(sizeof given + kGrowth));
  }
  const auto* newer = reinterpret_cast<const char*>(&given + 1);
  if (std::any_of(newer, newer + kGrowth, [](char byte) { return byte != 0; }))
    misuse("a struct has garbage in this version's fields");
}

/// The counter that a handle belongs to.
using Kind = std::int64_t Live::*;

void enter(Kind kind, const void* handle);
/// Both take it for a misuse if the handle is not a live one of that kind.
void check_live(Kind kind, const void* handle);
void strike(Kind kind, const void* handle);
Live live();

template <class Handle>
Handle* hand_out(Kind kind, Handle handle) {
  auto* owned = new Handle(std::move(handle));
  enter(kind, owned);
  return owned;
}

template <class Handle>
void take_back(Kind kind, Handle* handle) {
  if (handle == nullptr) return;
  strike(kind, handle);
  delete handle;
}

/// Some of the device's memory.
class Allocation {
 public:
  /// Throws if so many bytes are not free.
  static void check_room(std::int64_t bytes);

  explicit Allocation(std::int64_t bytes);
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  std::int64_t bytes() const { return bytes_; }

 private:
  std::int64_t bytes_;
};

std::int64_t limit_memory(std::int64_t bytes);
void memory_stats(PJRT_Device_MemoryStats_Args& args);

/// Ends the process if it has leaked or misused anything.
void audit();

}  // namespace strict
