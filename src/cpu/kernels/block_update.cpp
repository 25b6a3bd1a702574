#include "cpu/kernels/block_update.hpp"

#include "cpu/kernels/product.hpp"

// A complex product is a real one of twice the depth and twice the width, in which each x + iy of
// the right operand stands for [x y; -y x]. That takes no more arithmetic (Van Zee's 1m method).

namespace systole::detail::kernels {
namespace {

/// A task's part of the result. All extents count numbers, not their parts.
template <typename Number>
class UpdatedBlock {
 public:
  using Real = RealOf<Number>;
  static constexpr Index kParts = kPartsOf<Number>;
  static constexpr Index kDepth = PackedOf<Real>::kBlockDepth / kParts;
  static constexpr Index kWidth = kWidestPanelOf<Real> / kParts;
  /// So many rows of the left operand stay in the second cache while the panels pass.
  static constexpr Index kMostRows = 4 * kLineOf<Real> * kTileRows;

  UpdatedBlock(const BlockUpdate<Number>& update, Range rows, Range columns)
      : update_(update), rows_(rows), columns_(columns) {
    if (update.is_upper) columns_.begin = std::max(columns.begin, rows.begin / kWidth * kWidth);
  }

  void run() const {
    if (columns_.size() <= 0) return;
    constexpr Index kPanel = PackedOf<Real>::kBlockDepth * kWidestPanelOf<Real>;
    constexpr Index kStride = kDepth + kLineOf<Number>;
    Real* room = thread_scratch<Real>(2 * kPanel + kMostRows * kStride * kParts);
    const Matrix<Number> copy{reinterpret_cast<Number*>(room + 2 * kPanel), kStride};
    for (Index first = 0; first < update_.depth; first += kDepth) {
      const Range depth{first, std::min(update_.depth, first + kDepth)};
      const InputOf<Real> left = parts_of(left_block(depth, copy));
      for (Index column = columns_.begin; column < columns_.end; column += kWidth) {
        const Index width = std::min(kWidth, columns_.end - column);
        const Index end = update_.is_upper ? std::min(rows_.end, column + width) : rows_.end;
        if (end <= rows_.begin) continue;
        const PackedOf<Real> panel{room, kParts * depth.size(), kParts * width};
        pack_right(update_.right.from(first, column), panel, room + kPanel);
        const Matrix<Real> sums = parts_of(update_.result.from(rows_.begin, column));
        multiply<Real>({.rows = end - rows_.begin,
                        .left = left,
                        .right = panel,
                        .initial = first == 0 && update_.starts_at_zero ? Matrix<Real>() : sums,
                        .result = sums});
      }
    }
  }

 private:
  /// Rows that lie far apart compete for the same sets of the cache, so they are copied if they
  /// will be read often.
  InputOf<Number> left_block(Range depth, Matrix<Number> copy) const {
    const InputOf<Number> own = update_.left.from(rows_.begin, depth.begin).stored;
    if (update_.left.is_transposed) {
      copy_transposed<Number>(own, depth.size(), rows_.size(), copy);
      return copy;
    }
    if (columns_.size() < 4 * kWidth) return own;
    for (Index row = 0; row < rows_.size(); ++row)
      std::copy_n(own.row(row), depth.size(), copy.row(row));
    return copy;
  }

  /// The panel also takes the update's sign, and the conjugation of the left operand.
  void pack_right(const Oriented<Number>& right, const PackedOf<Real>& panel, Real* room) const {
    if constexpr (kParts == 1) {
      (right.is_transposed ? pack_transposed<Real> : pack<Real>)(right.stored, panel, 0, 1);
      if (update_.adds) return;
      for (Real* line = panel.data; line != panel.end(); line += kLineOf<Real>) {
#pragma GCC unroll 16
        for (Index i = 0; i < kLineOf<Real>; ++i) line[i] = -line[i];
      }
    } else {
      const Matrix<Number> expanded{reinterpret_cast<Number*>(room), kWidth};
      const Real sign = update_.adds ? 1 : -1, turn = update_.left.is_conjugated ? -sign : sign;
      for (Index k = 0; k < panel.depth / 2; ++k) {
        for (Index j = 0; j < panel.columns / 2; ++j) {
          const Number x = right.at(k, j);
          expanded.row(2 * k)[j] = sign * x;
          expanded.row(2 * k + 1)[j] = turn * Number(-x.imag(), x.real());
        }
      }
      pack<Real>(parts_of(expanded), panel);
    }
  }

  const BlockUpdate<Number>& update_;
  Range rows_, columns_;
};

}  // namespace

template <typename Number>
void update_block(const BlockUpdate<Number>& update, Threads& threads) {
  using Own = UpdatedBlock<Number>;
  const Index panels = divide_up(update.columns, Own::kWidth);
  const Index work = kWeightOf<Number> * update.rows * update.depth *
                     std::max(update.columns, kLineOf<Number>) / (update.is_upper ? 2 : 1);
  // The next update waits for this one, so a helper must repay its waking several times over.
  const Index wanted = fine_task_count(threads, work / 2, work);
  const Index row_parts =
      std::max(divide_up(update.rows, Own::kMostRows),
               std::min(divide_up(wanted, panels), divide_up(update.rows, 4 * kTileRows)));
  // Each part of the columns copies the left operand again.
  const Index column_parts =
      std::min({panels, divide_up(wanted, row_parts), std::max(threads.count(), panels / 8)});
  const auto run = [&](Index index) {
    Own(update, share(update.rows, index / column_parts, row_parts, kTileRows),
        share(update.columns, index % column_parts, column_parts, Own::kWidth))
        .run();
  };
  if (wanted > 1) return parallel_for(threads, row_parts * column_parts, run);
  for (Index index = 0; index < row_parts; ++index) run(index);
}

template void update_block(const BlockUpdate<float>&, Threads&);
template void update_block(const BlockUpdate<double>&, Threads&);
template void update_block(const BlockUpdate<std::complex<float>>&, Threads&);
template void update_block(const BlockUpdate<std::complex<double>>&, Threads&);

}  // namespace systole::detail::kernels
