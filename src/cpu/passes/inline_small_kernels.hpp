#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// A kernel is chosen before `vmap` has enlarged its arrays, and a loop that calls one cannot be
/// outlined. This gives a softmax, an update or an elimination its definition back if it is small.
ir::Region inline_small_kernels(const ir::Region& graph);

/// Whether it calls one of those kernels.
bool may_be_too_small(const ir::Operation& operation);

/// Whether it calls a kernel that is only a few times as fast as its definition.
bool is_light_kernel(const ir::Operation& operation);

}  // namespace systole::detail::cpu
