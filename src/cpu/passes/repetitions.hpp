// Looking behind broadcasts, which `vmap` nests.
#pragma once

#include "passes/rewrite.hpp"

namespace systole::detail::cpu {

/// The value that it repeats, or else itself.
ir::Id repeated_value(const passes::Uses& uses, ir::Id id);

/// For each value, whether it is much larger than any stored array that its formula reads, as the
/// differences of all pairs are. XLA may never store it, and a pass must not either.
ir::Mask expansions(const ir::Graph& graph);

/// For a function of one array that has many copies of each number: the copies of what `function`
/// makes of the originals.
passes::Replacement before_repeating(const passes::Rewriting& now,
                                     const ir::Instruction& instruction,
                                     FunctionRef<ir::Value(ir::Value)> function);

}  // namespace systole::detail::cpu
