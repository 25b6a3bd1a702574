#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// XLA computes `digamma` and `polygamma` with calls of the C library for each element. For large
/// arrays and low orders, this uses a series that vectorises.
ir::Region expand_polygamma(const ir::Region& graph);

}  // namespace systole::detail::cpu
