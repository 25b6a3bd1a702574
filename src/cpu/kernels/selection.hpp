// When a layer goes to a kernel, and to which.
#pragma once

#include "ir/attributes.hpp"
#include "primitives/layer.hpp"

namespace systole::detail::cpu {

/// Whether the process's plugin runs our kernels. The first call registers them, and runs one as
/// proof.
bool kernels_run();

/// The kernels for a layer with such operands. It gives none unless they take these dtypes, and the
/// operands are large enough to repay the call.
std::optional<ir::Fusion> kernel_for(ir::Layer layer, const ir::Types& operands,
                                     const ir::Dims& settings);

}  // namespace systole::detail::cpu
