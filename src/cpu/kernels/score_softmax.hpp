// The softmax of a block of attention's scores, and its gradient, both in place.
#pragma once

#include "cpu/kernels/matrix.hpp"

namespace systole::detail::kernels {

/// Row i sees its first min(first_visible + i, columns) columns, and the others become zero. Each
/// row starts on a cache line, and has room for whole ones.
struct Scores {
  Index rows, columns, first_visible;
  float scale;
  Output values;
  /// If given, it gets each row's greatest scaled score, and the sum of exp(score - greatest).
  Output summaries = {};
};

void softmax_in_place(const Scores& scores);

/// From the cotangents of `shares`, the softmax, to those of the scores before their scaling.
void pull_back_softmax(const Scores& shares, Output cotangents);

}  // namespace systole::detail::kernels
