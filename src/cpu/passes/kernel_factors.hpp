#pragma once

#include "passes/factors.hpp"

namespace systole::detail::cpu {

/// `passes::factors_of`, which also knows those layers' kernels that can work on a part.
std::optional<passes::Factors> factors_with_kernels(const ir::Graph& graph,
                                                    const ir::Instruction& instruction);

}  // namespace systole::detail::cpu
