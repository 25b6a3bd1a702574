#pragma once

#include "cpu/kernels/matrix.hpp"

// The elementwise part of one LSTM step. `gates` is [rows, 4 * hidden], the rest [rows, hidden].

namespace systole::detail::kernels {

struct CellStep {
  Index rows, hidden;
  float* gates;  // z on entry, the activated gates on return
  const float* previous_cell;
  float* cell;  // may be `previous_cell`
  float* output;
};

struct CellGradient {
  Index rows, hidden;
  float* gates;  // the activated gates on entry, the cotangent of z on return
  const float* previous_cell;
  const float* cell;
  const float* d_output;  // the output's cotangent from outside the layer
  const float* d_state;   // the output's cotangent from the next step
  float* d_cell;          // of `cell` on entry, of `previous_cell` on return
};

void cell_step(const CellStep& step);
void cell_gradient(const CellGradient& step);

}  // namespace systole::detail::kernels
