#pragma once

#include "cpu/plugin/workarounds.hpp"
#include "ir/graph.hpp"

namespace systole::detail::cpu {

bool has_kernels(const ir::Graph& graph);

/// Whether XLA's newer code generator might take minutes over it.
bool has_large_fusion(const ir::Graph& graph);

/// The settings that suit a graph which has been through the passes.
Tuning tuning_for(const ir::Graph& graph);

}  // namespace systole::detail::cpu
