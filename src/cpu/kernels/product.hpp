#pragma once

#include "cpu/kernels/matrix.hpp"
#include "cpu/kernels/pack.hpp"

namespace systole::detail::kernels {

/// Memory that the caller will need after a product, and that the product fetches meanwhile.
template <typename Float>
class UpcomingOf {
 public:
  /// Asks for [rows, columns] of `matrix`. This is a hint: what does not fit is ignored.
  void add(InputOf<Float> matrix, Index rows, Index columns);

  /// The next `count` addresses; null once no run has so many left.
  Prefetch<Float> take(Index count);

 private:
  struct Run {
    Prefetch<Float> next;
    Index count;
  };
  static constexpr Index kMostRuns = 8;

  Run runs_[kMostRuns] = {};
  Index first_ = 0, end_ = 0;
};
using Upcoming = UpcomingOf<float>;

/// result = initial + left * right. Each element adds its terms in order of depth, a block at a
/// time, so its bits do not depend on how rows or columns are shared among calls.
template <typename Float>
struct ProductOf {
  Index rows;
  InputOf<Float> left;    // [rows, depth]
  PackedOf<Float> right;  // [depth, columns]
  InputOf<Float>
      initial;  // [rows, columns]; zero if null; may be the result, or one row with stride 0
  Matrix<Float> result;  // [rows, columns]
  /// Repeats the product for so many groups of rows, which start `group_rows` rows apart.
  Index groups = 1, group_rows = 0;
  UpcomingOf<Float>* upcoming = nullptr;
  /// Then `left` is [depth, rows].
  bool left_is_transposed = false;
  /// Only so much of `right` takes part.
  Index used_depth = right.depth, used_columns = right.columns;
  /// Then each float of `left` and `right` is a pair of bf16s, and the depth counts pairs. Only if
  /// `multiplies_pairs`, and `left` is not transposed.
  bool in_pairs = false;
};
using Product = ProductOf<float>;

template <typename Float = float>
void multiply(const ProductOf<Float>& product);

}  // namespace systole::detail::kernels
