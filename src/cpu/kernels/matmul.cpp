#include "cpu/kernels/matmul.hpp"

#include <memory>

#include "cpu/kernels/coded_matmul.hpp"
#include "cpu/kernels/product.hpp"
#include "cpu/kernels/reduce_columns.hpp"
#include "cpu/kernels/thin_coded.hpp"
#include "cpu/kernels/thin_product.hpp"
#include "cpu/kernels/transpose.hpp"

// A task owns a block of one result. It packs each panel of the right operand as it comes to it, so
// the panel is still in its cache when it is used, and no task waits for another.

namespace systole::detail::kernels {
namespace {

constexpr Index kDepth = Packed::kBlockDepth;
/// So many rows of the left operand stay in the second cache while the panels pass.
template <typename Float>
constexpr Index kMostRows = 4 * kLineOf<Float> * kTileRows;
/// A multiply-add of doubles counts as two of floats.
template <typename Float>
constexpr Index kCostOf = kLine / kLineOf<Float>;
/// With fewer, packing a panel once more costs too large a share.
constexpr Index kFewestRows = 16 * kTileRows;

template <typename Float>
struct Block {
  Block(const MatmulOf<Float>& whole, Index member, Float* results, Range own_rows,
        Range own_columns)
      : call(whole), rows(own_rows), columns(own_columns) {
    const Index depth = call.depth;
    left = {call.left + member * call.rows * depth, call.left_is_transposed ? call.rows : depth};
    right = {call.right + member * (call.form == Form::packed
                                        ? PackedOf<Float>::size(depth, call.columns)
                                        : depth * call.columns),
             call.form == Form::transposed ? depth : call.columns};
    result = Matrix<Float>{results, call.columns}.from(member * call.rows + rows.begin, 0);
  }

  void multiply_thin() const {
    const Matrix<Float> out = result.from(0, columns.begin);
    if (call.form == Form::transposed) {
      thin_product_by_transpose(rows.size(), call.depth, columns.size(), left,
                                right.from(columns.begin, 0), out);
      return;
    }
    thin_product<Float>(
        {rows.size(), call.depth, columns.size(), left, right.from(0, columns.begin), {}, out});
  }

  void multiply_by_panels() const {
    Float* panel = thread_scratch<Float>(kDepth * kWidestPanelOf<Float> +
                                         kMostRows<Float> * (kDepth + kLineOf<Float>));
    for (Index first = 0; first < call.depth; first += kDepth) {
      const Range depth = {first, std::min(call.depth, first + kDepth)};
      const InputOf<Float> near =
          left_block(depth, {panel + kDepth * kWidestPanelOf<Float>, kDepth + kLineOf<Float>});
      for (Index column = columns.begin; column < columns.end; column += kWidestPanelOf<Float>) {
        UpcomingOf<Float> upcoming = after(depth, column);
        const Matrix<Float> sums = result.from(0, column);
        multiply<Float>({.rows = rows.size(),
                         .left = near,
                         .right = right_panel(depth, column, panel),
                         .initial = first == 0 ? Matrix<Float>() : sums,
                         .result = sums,
                         .upcoming = &upcoming});
      }
    }
  }

  /// Rows that lie far apart compete for the same sets of the cache, so they are copied.
  InputOf<Float> left_block(Range depth, Matrix<Float> copy) const {
    if (call.left_is_transposed) {
      transpose(left.from(depth.begin, rows.begin), depth.size(), rows.size(), copy);
      return copy;
    }
    const InputOf<Float> own = left.from(rows.begin, depth.begin);
    if (call.depth <= 2 * kDepth || columns.size() < 4 * kWidestPanelOf<Float>) return own;
    for (Index row = 0; row < rows.size(); ++row)
      std::copy_n(own.row(row), depth.size(), copy.row(row));
    return copy;
  }

  Index width_at(Index column) const {
    return std::min(kWidestPanelOf<Float>, columns.end - column);
  }

  PackedOf<Float> right_panel(Range depth, Index column, Float* room) const {
    PackedOf<Float> panel = {room, depth.size(), width_at(column)};
    if (call.form == Form::plain) pack(right.from(depth.begin, column), panel);
    if (call.form == Form::transposed) pack_transposed(right.from(column, depth.begin), panel);
    if (call.form == Form::packed)
      panel.data = PackedOf<Float>{const_cast<Float*>(right.data), call.depth, call.columns}.panel(
          depth, column);
    return panel;
  }

  /// The source of the next panel.
  UpcomingOf<Float> after(Range depth, Index column) const {
    column += kWidestPanelOf<Float>;
    if (column >= columns.end) {
      column = columns.begin;
      depth = {depth.end, std::min(call.depth, depth.end + kDepth)};
    }
    UpcomingOf<Float> upcoming;
    if (call.form == Form::plain)
      upcoming.add(right.from(depth.begin, column), depth.size(), width_at(column));
    if (call.form == Form::packed)
      upcoming.add({right_panel(depth, column, nullptr).data, kWidestPanelOf<Float>}, depth.size(),
                   kWidestPanelOf<Float>);
    return upcoming;
  }

  const MatmulOf<Float>& call;
  Range rows, columns;
  InputOf<Float> left, right;
  Matrix<Float> result;
};

template <typename Float>
void multiply_in_blocks(const MatmulOf<Float>& call, Float* result, Threads& threads) {
  const bool is_thin =
      call.rows <= kThinRows && !call.left_is_transposed && call.form != Form::packed;
  const Index panels = divide_up(call.columns, kWidestPanelOf<Float>);
  const Index work =
      kCostOf<Float> * call.batch * (call.rows + kCostOfReading) * call.depth * call.columns;
  const Index limit = call.batch * panels * divide_up(call.rows, kTileRows);
  // A thin product streams its operand, best in long runs.
  const bool streams = is_thin && call.form == Form::plain;
  const Index wanted = (streams ? task_count : fine_task_count)(threads, work, limit);
  const Index parts = divide_up(wanted, call.batch);
  // Columns cost nothing to divide, unless each part must transpose the left operand again.
  const Index for_threads = call.left_is_transposed
                                ? std::min(parts, call.rows / kFewestRows)
                                : std::min(divide_up(parts, panels), call.rows / (2 * kTileRows));
  Index row_parts = std::max(divide_up(call.rows, kMostRows<Float>), for_threads);
  const Index column_parts = std::min(
      panels,
      divide_up(call.left_is_transposed ? std::min(parts, threads.count()) : parts, row_parts));
  // A last block that leaves the other threads idle costs more than smaller blocks do.
  const Index busy = std::min(wanted, threads.count());
  while (call.batch * row_parts * column_parts % busy != 0 &&
         call.batch * row_parts * column_parts < 8 * busy &&
         call.rows / (row_parts + 1) >= kFewestRows)
    ++row_parts;
  const Index blocks = call.batch * row_parts * column_parts, tasks = std::min(wanted, blocks);
  const auto run = [&](Index index) {
    const Block<Float> block(
        call, index / (row_parts * column_parts), result,
        share(call.rows, index / column_parts % row_parts, row_parts, kTileRows),
        share(call.columns, index % column_parts, column_parts, kWidestPanelOf<Float>));
    is_thin ? block.multiply_thin() : block.multiply_by_panels();
  };
  if (call.rows <= kThinCodedRows) return sweep(threads, tasks, call.right, blocks, run);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(blocks, task, tasks);
    for (Index index = own.begin; index < own.end; ++index) run(index);
  });
}

}  // namespace

// A vector times a large matrix is as fast as the matrix can be read, which is fastest in whole
// rows. So the depth is divided, in a way that does not depend on the threads.
template <typename Float>
void matmul(const MatmulOf<Float>& call, std::type_identity_t<Float>* result, Threads& threads) {
  constexpr Index kLargeMatrix = 1 << 17, kMostParts = 16, kLeastDepth = 32;
  if constexpr (std::is_same_v<Float, float>) {
    // That kernel loads each weight once for several rows.
    const bool is_transposed = call.form == Form::transposed;
    if (call.rows > 1 && call.rows <= kThinCodedRows && !call.left_is_transposed &&
        call.form != Form::packed) {
      return coded_matmul({call.batch,
                           call.rows,
                           call.depth,
                           call.columns,
                           {call.left, Coding::f32, call.depth},
                           false,
                           {call.right, Coding::f32, is_transposed ? call.depth : call.columns},
                           is_transposed},
                          result, threads);
    }
  }
  Index parts = 1;
  if (call.batch * call.rows == 1 && call.form == Form::plain &&
      call.depth * call.columns >= kLargeMatrix) {
    while (parts < kMostParts && call.depth % (2 * parts) == 0 &&
           call.depth / (2 * parts) >= kLeastDepth)
      parts *= 2;
  }
  if (parts == 1) return multiply_in_blocks(call, result, threads);
  const auto partial = std::make_unique_for_overwrite<Float[]>(parts * call.columns);
  multiply_in_blocks<Float>(
      {parts, 1, call.depth / parts, call.columns, call.left, false, call.right}, partial.get(),
      threads);
  column_sums({partial.get(), call.columns}, parts, result, threads);
}

template <typename Float>
void pack_whole(InputOf<Float> matrix, bool is_transposed, const PackedOf<Float>& packed,
                Threads& threads) {
  const Index tasks =
      task_count(threads, kCostOfReading * packed.depth * packed.columns, packed.depth);
  parallel_for(threads, tasks, [&](Index task) {
    (is_transposed ? pack_transposed<Float> : pack<Float>)(matrix, packed, task, tasks);
  });
}

template void matmul<float>(const MatmulOf<float>&, float*, Threads&);
template void matmul<double>(const MatmulOf<double>&, double*, Threads&);
template void pack_whole(InputOf<float>, bool, const PackedOf<float>&, Threads&);
template void pack_whole(InputOf<double>, bool, const PackedOf<double>&, Threads&);

}  // namespace systole::detail::kernels
