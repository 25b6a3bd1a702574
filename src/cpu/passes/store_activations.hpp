#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// XLA computes a formula again for each reader, even if it stores the result for a kernel. Along
/// the shortcuts of a residual network, that is all the blocks before. This puts a barrier after a
/// formula that a convolution or a batch norm reads, and takes the sign that a `relu`'s derivative
/// needs from that stored result.
ir::Region store_activations(const ir::Graph& graph);

}  // namespace systole::detail::cpu
