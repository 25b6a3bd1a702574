#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// XLA's CPU code updates a reshaped array in place while the same loop still reads it (openxla/xla
/// issue 49176). This computes the values and the place of such an update beforehand.
ir::Region separate_updates(const ir::Graph& graph);

}  // namespace systole::detail::cpu
