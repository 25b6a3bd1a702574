#pragma once

#include "ir/mesh.hpp"

namespace systole::detail::pjrt {

/// How a partitioned program, a serialised HloModuleProto, leaves its results on the mesh. A result
/// that it cuts along a part of an axis has no split.
std::vector<std::optional<ir::Split>> result_splits(std::string_view module, const ir::Mesh& mesh,
                                                    const ir::Types& results);

}  // namespace systole::detail::pjrt
