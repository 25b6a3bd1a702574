#pragma once

#include "cpu/kernels/matrix.hpp"

namespace systole::detail::kernels {

/// result = initial + left * right, for so few rows that packing `right` would cost more than the
/// product. The depth is at least 1.
struct ThinProduct {
  Index rows, depth, columns;
  Input left, right;
  Input initial;  // zero if null; may be the result
  Output result;
};
void thin_product(const ThinProduct& call);

/// result = left * transpose(right), for a `right` that is [columns, depth].
void thin_product_by_transpose(Index rows, Index depth, Index columns, Input left, Input right,
                               Output result);

/// Adds each row of `terms` [rows, columns] in turn to `sums`.
void add_rows(Input terms, Index rows, Index columns, float* sums);

}  // namespace systole::detail::kernels
