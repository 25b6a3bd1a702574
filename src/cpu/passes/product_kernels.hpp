#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// Gives matrix products to kernels, where they are large enough to repay a call. In a loop, a
/// constant right operand is packed by an instruction of its own, for `hoist_invariants` to move.
/// An operand that is converted from bf16, f16 or i8 is read in that form.
ir::Region use_product_kernels(const ir::Region& graph);

}  // namespace systole::detail::cpu
