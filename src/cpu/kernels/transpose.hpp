#pragma once

#include "cpu/kernels/matrix.hpp"

namespace systole::detail::kernels {

/// [rows, columns] -> [columns, rows]
void transpose(Input source, Index rows, Index columns, Output result);

}  // namespace systole::detail::kernels
