#pragma once

#include "cpu/kernels/matrix.hpp"

namespace systole::detail::kernels {

/// [rows, columns] -> [columns, rows]
void transpose(Input source, Index rows, Index columns, Output result);
void transpose(InputOf<double> source, Index rows, Index columns, Matrix<double> result);
void transpose(InputOf<std::uint16_t> source, Index rows, Index columns,
               Matrix<std::uint16_t> result);

}  // namespace systole::detail::kernels
