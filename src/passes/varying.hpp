#pragma once

#include "ir/graph.hpp"

namespace systole::detail::passes {

/// For the region of a `shard_map`: which results may differ between the devices along an axis of
/// the mesh, when the marked parameters do. Throws if such devices may disagree on whether, or how
/// often, to run a collective, for they would then wait for each other for ever.
ir::Mask varying_results(const ir::Graph& graph, const ir::Mask& varying, const ir::Mesh& mesh,
                         std::int64_t axis);

}  // namespace systole::detail::passes
