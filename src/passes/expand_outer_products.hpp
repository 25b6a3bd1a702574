#pragma once

#include "ir/graph.hpp"

namespace systole::detail::passes {

/// The gradient of a matrix times a vector adds an outer product to the matrix's cotangent. This
/// makes that an elementwise product, which XLA fuses with the sum and never stores.
ir::Region expand_outer_products(const ir::Region& graph);

}  // namespace systole::detail::passes
