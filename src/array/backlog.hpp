// A node keeps its operands alive, so results that nobody reads could fill the memory with inputs
// that nobody else wants. The backlog knows every node, and runs those that hold too much.
#pragma once

#include "array/cell.hpp"

namespace systole::detail {

void add_to_backlog(const std::shared_ptr<Node>& node);

/// Says that a node now holds an array of this type on the device.
void note_held(const ir::Type& type);

/// If nodes alone keep too many bytes alive, evaluates the results that wait for them.
void bound_backlog();

}  // namespace systole::detail
