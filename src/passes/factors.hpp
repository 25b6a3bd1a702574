// Along which axes an instruction's work falls into independent parts, as Shardy's sharding rules
// say it for StableHLO.
#pragma once

#include <optional>

#include "ir/graph.hpp"

namespace systole::detail::passes {

/// As in einsum, it names each axis of each operand and result. Cutting all the axes of one name
/// alike cuts the work. A result that lacks the name is then the sum of the parts' results, or for
/// a reduction their maximum or minimum.
struct Factors {
  /// For an axis that must stay whole.
  static constexpr std::int64_t kNone = -1;

  std::vector<ir::Dims> operands, results;
};

/// Nothing for a reshape, for an instruction with regions, and for one that cannot be cut.
std::optional<Factors> factors_of(const ir::Graph& graph, const ir::Instruction& instruction);

}  // namespace systole::detail::passes
