// Moving the blocks of an array between the host and the devices of a mesh.
#pragma once

#include "pjrt/buffer.hpp"

namespace systole::detail::pjrt {

/// From the whole array's row-major elements.
std::shared_ptr<const Buffer> scatter_blocks(const Client& client, const ir::Type& type,
                                             const ir::Placement& placement, const void* elements);

/// Whether this process holds some copy of every block.
bool has_all_blocks(const Buffer& buffer);

/// The inverse of `scatter_blocks`. Throws unless `has_all_blocks`.
void gather_blocks(const Buffer& buffer, void* elements);

/// The array with this placement, or on the first device if that is null. The result may share
/// memory with it.
std::shared_ptr<const Buffer> moved(const std::shared_ptr<const Buffer>& buffer,
                                    const ir::Type& type, const ir::Placement* placement);

}  // namespace systole::detail::pjrt
