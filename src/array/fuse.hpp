// Letting a platform's kernel stand in for a function of arrays.
#pragma once

#include "array/cell.hpp"
#include "primitives/layer.hpp"

namespace systole::detail {

using Definition = FunctionRef<Arrays(const Arrays&)>;

/// The first results of `definition`, from a kernel; or nothing, if the backend has none for such
/// operands. The definition must capture no array. Both get 16-bit floats as f32, and the results
/// are rounded to the dtype that the float operands promote to.
std::optional<Arrays> by_kernel(std::string_view operation, ir::Layer layer, Definition definition,
                                const Arrays& operands, const ir::Dims& settings = {});

/// The same, or else the definition's own results.
Arrays fuse(std::string_view operation, ir::Layer layer, Definition definition,
            const Arrays& operands, const ir::Dims& settings = {});

}  // namespace systole::detail
