// Which values of a graph get a mask of live elements: those that can hold exact zeros, and on
// which a guard depends.
#pragma once

#include "passes/rewrite.hpp"
#include "primitives/loop.hpp"

namespace systole::detail::passes {

struct MaskPlanner {
  /// Whether matrix products, convolutions and kernels are guarded.
  bool guards_sums;

  /// For each value, whether it can hold exact zeros when the marked parameters can.
  ir::Mask possible(const ir::Graph& graph, const ir::Mask& parameters) const;

  /// Those of them that are needed, given the results whose masks are `wanted`.
  ir::Mask needed(const ir::Graph& graph, const ir::Mask& parameters, const ir::Mask& wanted) const;

  /// For a loop, a branch or a call: which operands and results have their masks beside them.
  ir::Marks passed(const ir::Operation& operation, const ir::Mask& possible_operands,
                   const ir::Mask& wanted) const;

  /// Whether its result is to be mended where an operand has exact zeros.
  bool is_guarded(const ir::Operation& operation) const;
};

/// Whether it is filled with one number, neither 0 nor infinite nor NaN.
bool is_ordinary_number(const Uses& uses, ir::Id id);

/// A product with such a number needs no guard.
bool has_ordinary_factor(const Uses& uses, const ir::Instruction& each);

/// The regions through which masks pass, which take the operation's last operands.
std::vector<ir::Region> bodies_of(const ir::Operation& operation);

}  // namespace systole::detail::passes
