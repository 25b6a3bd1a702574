// The lifted functions of this process, by their native addresses.
#pragma once

#include "lift/call/boundary.hpp"
#include "pjrt/lru_cache.hpp"
#include "systole/lifted.hpp"

namespace systole::detail {

struct LiftedFunction {
  static constexpr std::size_t kMostSpecializations = 64;

  explicit LiftedFunction(lift::Program parsed) : program(std::move(parsed)) {}

  const lift::Program program;
  /// By their bindings.
  pjrt::LruCache<lift::Specialization> specializations{kMostSpecializations};
};

}  // namespace systole::detail
