// The sum, maximum or minimum of each row. XLA would combine a row's elements one at a time.
#pragma once

#include "cpu/kernels/elements.hpp"
#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/threads.hpp"

namespace systole::detail::kernels {

/// (x [rows, columns]) -> (its `SumOf` for each row), for f32, f64 or bf16, with the setting (a
/// `Reducer`)
constexpr const char* kReduceRows = "systole_reduce_rows";
/// (x, factors) -> (the same for their elementwise product), for `Reducer::sum`
constexpr const char* kRowProducts = "systole_row_products";

enum class Reducer : std::uint8_t { sum, maximum, minimum };

template <typename Element>
struct RowReduction {
  Reducer how;
  Index rows, columns;
  const Element* x;
  const Element* factors = nullptr;

  /// The rows that start at that element.
  RowReduction from(Index first, Index count, Index length) const {
    return {how, count, length, x + first, factors == nullptr ? nullptr : factors + first};
  }
};

/// A NaN wins. A long row is reduced in blocks of a fixed size, which threads share.
template <typename Element>
void reduce_rows(const RowReduction<Element>& call, SumOf<Element>* result, Threads& threads);

}  // namespace systole::detail::kernels
