#pragma once

#include "cpu/plugin/workarounds.hpp"
#include "ir/graph.hpp"

namespace systole::detail::cpu {

bool has_kernels(const ir::Graph& graph);

/// Whether XLA's newer code generator might take minutes over it.
bool has_large_fusion(const ir::Graph& graph);

/// Whether the older one would slow a scatter outside the outlined loops.
bool has_large_scatter(const ir::Graph& graph);

/// The settings for a graph that has been through the passes. It gets the older generator if it has
/// a very large fusion, or a scatter in an outlined loop, which only that one can compile.
Tuning tuning_for(const ir::Graph& graph);

}  // namespace systole::detail::cpu
