#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// XLA converts 16-bit floats to f32 and back around every step, even of a maximum or a copy. This
/// takes the extrema of large arrays in f32, and concatenates them as integers.
ir::Region avoid_half_floats(const ir::Region& graph);

}  // namespace systole::detail::cpu
