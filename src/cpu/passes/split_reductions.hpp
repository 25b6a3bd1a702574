#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// XLA stores all the terms of a long reduction, and then combines them one at a time. This cuts
/// the axis into parts, computes the terms of each part from slices of the inputs, and combines the
/// parts elementwise. That is one vectorised loop, which stores only a fraction as much. An inner
/// product of long vectors is treated as such a sum.
ir::Region split_reductions(const ir::Graph& graph);

/// Whether it has anything to split.
bool has_long_reductions(const ir::Graph& graph);

/// Whether a reduction of such terms is long enough for that.
bool can_split(const ir::Type& terms, const ir::Dims& axes);

}  // namespace systole::detail::cpu
