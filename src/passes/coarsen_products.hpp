#pragma once

#include "ir/graph.hpp"

namespace systole::detail::passes {

/// Lets the device round the operands of every dot and convolution, in nested regions too.
ir::Region coarsen_products(const ir::Region& graph);

}  // namespace systole::detail::passes
