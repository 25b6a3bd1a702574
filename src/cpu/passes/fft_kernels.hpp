#pragma once

#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// Gives batches of Fourier transforms to a kernel, which works along any axis.
ir::Region use_fft_kernels(const ir::Region& graph);

}  // namespace systole::detail::cpu
