#pragma once

#include "cpu/plugin/workarounds.hpp"
#include "ir/graph.hpp"

namespace systole::detail::cpu {

/// A program of its own, which a `spread` kernel runs.
struct Subprogram {
  std::string module;
  Tuning tuning;
};

/// A pass for scans whose steps hold loops over small arrays that do not read the carry, such as
/// the tiles of a vmap. The CPU's `spread` kernel does that work for all steps first, and the scan
/// keeps the rest, in its order. `module_of` makes the program for a part of the steps.
ir::Region spread_steps(const ir::Region& graph,
                        FunctionRef<Subprogram(const ir::Region&)> module_of);

}  // namespace systole::detail::cpu
