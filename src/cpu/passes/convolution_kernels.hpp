#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// Gives convolutions to kernels, where those are faster than XLA.
ir::Region use_convolution_kernels(const ir::Region& graph);

}  // namespace systole::detail::cpu
