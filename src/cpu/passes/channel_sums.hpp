#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// A bias's gradient, or a batch norm that a user wrote, sums each channel over all the pixels of
/// a convolution's result. XLA would go through them once for each channel, without vectors. This
/// stores the terms, and gives them to a kernel. It does the same for the masks of exact zeros.
ir::Region use_channel_sums(const ir::Region& graph);

}  // namespace systole::detail::cpu
