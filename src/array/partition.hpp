// Where an array lies on a mesh, and moving it.
#pragma once

#include "array/cell.hpp"
#include "compile/partitioning.hpp"

namespace systole::detail {

/// They hold for as long as the arrays' buffers live. It evaluates what is recorded for a mesh.
compiler::Placements placements_of(const Arrays& arrays);

/// The mesh of a concrete array, also of one that is only recorded; or null.
std::shared_ptr<const ir::Mesh> mesh_of(const Array& array);
bool any_on_mesh(const Arrays& arrays);

/// A copy of a concrete array with this placement.
Array placed(const Array& array, const ir::Placement& placement);

/// `array`, placed like `model` if that is concrete and on a mesh. They have the same shape.
Array placed_like(const Array& array, const Array& model);

}  // namespace systole::detail
