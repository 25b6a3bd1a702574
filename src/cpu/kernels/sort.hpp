// Sorting the rows of a matrix of 32-bit or 64-bit numbers. All of these are stable, with -0 equal
// to 0 and every NaN greatest.
#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"
#include "systole/dtype.hpp"

namespace systole::detail::kernels {

/// (x [rows, columns]) -> (each row in ascending order)
constexpr const char* kSort = "systole_sort";
/// (x [rows, columns]) -> (the i32 positions of each row's elements, in that order)
constexpr const char* kArgsort = "systole_argsort";
/// (x [rows, columns]) -> (the i32 positions [rows, k] of the greatest, from the greatest down)
constexpr const char* kArgtop = "systole_argtop";

struct SortedRows {
  DType dtype;
  Index rows, columns;
  const void* x;
};

void sort_rows(const SortedRows& call, void* sorted, Threads& threads);
void argsort_rows(const SortedRows& call, std::int32_t* positions, Threads& threads);
void argtop_rows(const SortedRows& call, Index k, std::int32_t* positions, Threads& threads);

}  // namespace systole::detail::kernels
