// Products of a few rows with a `Coded` matrix, which is read once and as it lies.
#pragma once

#include "cpu/kernels/coded.hpp"

namespace systole::detail::kernels {

struct ThinCoded {
  Index rows;
  Input left;  // [rows, the size of `depth`]
  const Coded& right;
  /// The part of `right` that takes part.
  Range depth, columns;
  Output result;  // [rows, the size of `columns`]
};

/// The most rows that these products take.
constexpr Index kThinCodedRows = 16;

/// For a `right` that is [depth, columns], whose rows are at least `kLine` long. Any scales are by
/// column.
void thin_coded_product(const ThinCoded& call);

/// For one that is [columns, depth]. The depth is at least `kLine`, and begins at a multiple of it.
/// Any scales are for whole rows, or divide each into runs that are multiples of `kLine`.
void thin_coded_product_by_transpose(const ThinCoded& call);

}  // namespace systole::detail::kernels
