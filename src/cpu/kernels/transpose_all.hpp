#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (x [batch, rows, columns]) -> (x [batch, columns, rows]), for any elements of 2, 4 or 8 bytes
constexpr const char* kTranspose = "systole_transpose";

struct Transposition {
  Index batch, rows, columns;
};

/// It only moves bits, so any elements of that size may pass for floats.
template <typename Float>
void transpose_all(const Transposition& sizes, const Float* x, Float* result, Threads& threads);

}  // namespace systole::detail::kernels
