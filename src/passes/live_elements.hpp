// A value's mask says which of its elements are live, that is, not exact zeros. A null mask stands
// for one that is all true.
#pragma once

#include "primitives/builder.hpp"

namespace systole::detail::passes {

/// Whether the result can have exact zeros, when the `masked` operands can.
bool can_hold_zeros(const ir::Operation& operation, const ir::Mask& masked);

/// The mask of a result that can, for an operation with no regions. A product that sums is live
/// wherever it reads a live element.
ir::Value live_elements(ir::Builder& builder, const ir::Operation& operation,
                        const ir::Values& operands, const ir::Values& masks, ir::Value result);

/// The mask, made if it is null.
ir::Value or_all_live(ir::Builder& builder, ir::Value mask, const Shape& shape);

}  // namespace systole::detail::passes
