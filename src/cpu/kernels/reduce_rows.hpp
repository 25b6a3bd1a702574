// The sum, maximum or minimum of each row. XLA would combine a row's elements one at a time.
#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (x [rows, columns]) -> (a number for each row), in f32 or f64, with the setting (a `Reducer`)
constexpr const char* kReduceRows = "systole_reduce_rows";

enum class Reducer : std::uint8_t { sum, maximum, minimum };

template <typename Float>
struct RowReduction {
  Reducer how;
  Index rows, columns;
  const Float* x;
};

/// A NaN wins. A long row is reduced in blocks of a fixed size, which threads share.
template <typename Float>
void reduce_rows(const RowReduction<Float>& call, Float* result, Threads& threads);

}  // namespace systole::detail::kernels
