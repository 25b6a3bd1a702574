// Finding the narrow arrays from which a product's operands are converted.
#pragma once

#include "passes/rewrite.hpp"

namespace systole::detail::cpu {

/// A value as a kernel can read it: the elements of another, in the same order.
struct CodedSource {
  ir::Id values;
  /// Whether they are f32, and must be rounded to bf16.
  bool is_rounded = false;
  /// Then the values are i8. As in `kernels::Scales`, with `width` columns; or by runs, if it is 1.
  std::optional<ir::Id> scales = std::nullopt;
  std::int64_t group = 0, width = 0;
};

/// Looks behind reshapes, exact conversions, a rounding to bf16, and an f32 product with scales.
CodedSource coded_source(const ir::Graph& graph, const passes::Uses& uses, ir::Id id);

/// Moves the widening of weights into the loops and branches that only multiply by them, so that it
/// stands beside the products.
ir::Region sink_widenings(const ir::Graph& graph);

}  // namespace systole::detail::cpu
