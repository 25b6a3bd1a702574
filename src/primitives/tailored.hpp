#pragma once

#include <functional>

#include "primitives/builder.hpp"

namespace systole::detail::ir {

struct Tailor {
  /// For the operands that have tangents: a graph with the results of the operation's region, and
  /// the derivatives that are wanted. It is null if the region's own will do.
  std::function<Region(const Mask& perturbed)> fit;
};

/// `value`, with all the derivatives of `carrier`.
inline Value with_slope(Value value, Value carrier) {
  return append({Op::with_slope}, {value, carrier})[0];
}

}  // namespace systole::detail::ir
