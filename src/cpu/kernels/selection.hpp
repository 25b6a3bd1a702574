// When a layer goes to a kernel, and to which.
#pragma once

#include "ir/attributes.hpp"
#include "primitives/layer.hpp"

namespace systole::detail::cpu {

/// Whether the process's plugin runs our kernels. The first call registers them, and runs one as
/// proof.
bool kernels_run();

/// The kernels for a layer with such operands. It gives none unless they are large enough to repay
/// the call, and f32 or i32; or for batch norm and pooling, f32, f64 or bf16.
std::optional<ir::Fusion> kernel_for(ir::Layer layer, const ir::Types& operands,
                                     const ir::Dims& settings);

}  // namespace systole::detail::cpu
