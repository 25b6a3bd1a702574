#include "cpu/kernels/coded_matmul.hpp"

#include <bit>
#include <memory>

#include "cpu/kernels/product.hpp"
#include "cpu/kernels/thin_coded.hpp"
#include "cpu/kernels/thin_product.hpp"

namespace systole::detail::kernels {
namespace {

Range moved(Range range, Index offset) { return {range.begin + offset, range.end + offset}; }

bool is_thin(const CodedMatmul& call) {
  const Coded& right = call.right;
  if (call.rows > kThinCodedRows || call.adds || call.left_is_transposed || right.stride < kLine)
    return false;
  if (!right.is_scaled()) return true;
  const Index group = right.scales.group;
  if (!call.right_is_transposed) return right.scales.is_by_column;
  return !right.scales.is_by_column &&
         (group == right.stride || (group % kLine == 0 && right.stride % group == 0));
}

/// A matrix is read fastest in long runs. So if its rows are short, tasks share the depth. That is
/// cut in a way that does not depend on the threads. A very deep sum is also cut to keep its
/// digits.
Index depth_parts(const CodedMatmul& call) {
  constexpr Index kMostParts = 16, kLeastDepth = 128, kLeastSize = 1 << 16, kLongRow = 2048;
  constexpr Index kMostDepth = 2048;
  const Index fewest = divide_up(call.depth, kMostDepth);
  if (call.right_is_transposed) return divide_up(fewest, kLine);
  if (call.batch > 1) return fewest;
  const Index parts =
      std::min({kMostParts / divide_up(call.columns, kLongRow), call.depth / kLeastDepth,
                call.depth * call.columns / kLeastSize, call.depth / (16 * call.rows)});
  return static_cast<Index>(std::bit_floor(static_cast<std::size_t>(std::max(fewest, parts))));
}

void multiply_thin(const CodedMatmul& call, float* result, Threads& threads) {
  const Index parts = depth_parts(call), all_rows = call.batch * call.rows;
  const Index size = all_rows * call.columns;
  const Index left_size = call.left.coding == Coding::f32 ? 0 : all_rows * call.depth;
  const auto room = std::make_unique_for_overwrite<float[]>(kLine + (parts - 1) * size + left_size);
  float* partial = align_to_line(room.get());
  Input left = {static_cast<const float*>(call.left.data), call.depth};
  if (left_size > 0) {
    const Output wide = {partial + (parts - 1) * size, call.depth};
    read_words(call.left, {0, all_rows}, {0, call.depth}, Words::floats, wide);
    left = wide;
  }
  const Index panels = divide_up(call.columns, kWidestPanel);
  const Index work = call.batch * (call.rows + kCostOfReading) * call.depth * call.columns;
  const Index tasks = task_count(threads, work, call.batch * parts * panels);
  const Index column_parts = std::min(panels, divide_up(tasks, call.batch * parts));
  sweep(threads, tasks, call.right.data, call.batch * parts * column_parts, [&](Index index) {
    const Index member = index / (parts * column_parts), part = index / column_parts % parts;
    const Range depth = share(call.depth, part, parts, kLine);
    const Range columns = share(call.columns, index % column_parts, column_parts, kWidestPanel);
    const Output sums = {part == 0 ? result : partial + (part - 1) * size, call.columns};
    const bool is_turned = call.right_is_transposed;
    (is_turned ? thin_coded_product_by_transpose
               : thin_coded_product)({call.rows, left.from(member * call.rows, depth.begin),
                                      call.right, moved(depth, is_turned ? 0 : member * call.depth),
                                      moved(columns, is_turned ? member * call.columns : 0),
                                      sums.from(member * call.rows, columns.begin)});
  });
  if (parts == 1) return;
  parallel_for(threads, 1,
               [&](Index /*task*/) { add_rows({partial, size}, parts - 1, size, result); });
}

/// So many rows of the left operand stay in the second cache while the panels pass.
constexpr Index kMostCodedRows = 64 * kTileRows;

/// A task's part of one result, which it computes as in matmul.cpp.
struct CodedBlock {
  void run(Output result) const {
    constexpr Index kWords = Packed::kBlockDepth, kPanel = kWords * kWidestPanel;
    float* room = thread_scratch(kPanel + kMostCodedRows * (kWords + kLine));
    const Output left = {room + kPanel, kWords + kLine};
    for (Index first = 0; first < call.depth; first += block_depth()) {
      const Range depth = depth_from(first);
      read_left(depth, left);
      for (Index column = columns.begin; column < columns.end; column += kWidestPanel) {
        const Range wide = panel_from(column);
        const Packed panel = {room, divide_up(depth.size(), in_pairs ? 2 : 1), wide.size()};
        const bool is_turned = call.right_is_transposed;
        pack_coded(call.right, is_turned, moved(depth, is_turned ? 0 : member * call.depth),
                   moved(wide, is_turned ? member * call.columns : 0), in_pairs, panel);
        Upcoming upcoming = wide.end < columns.end
                                ? source_of(depth, panel_from(wide.end))
                                : source_of(depth_from(depth.end), panel_from(columns.begin));
        const Output sums = result.from(member * call.rows + rows.begin, column);
        multiply({.rows = rows.size(),
                  .left = left,
                  .right = panel,
                  .initial = first == 0 && !call.adds ? Output() : sums,
                  .result = sums,
                  .upcoming = &upcoming,
                  .in_pairs = in_pairs});
      }
    }
  }

  Index block_depth() const { return Packed::kBlockDepth * (in_pairs ? 2 : 1); }
  Range depth_from(Index first) const {
    return {first, std::min(call.depth, first + block_depth())};
  }
  Range panel_from(Index first) const {
    return {first, std::min(columns.end, first + kWidestPanel)};
  }

  void read_left(Range depth, Output words) const {
    if (call.left_is_transposed) {
      read_transposed(call.left, moved(depth, member * call.depth), rows,
                      in_pairs ? Words::pairs_of_rows : Words::floats, words);
    } else {
      read_words(call.left, moved(rows, member * call.rows), depth,
                 in_pairs ? Words::pairs_of_columns : Words::floats, words);
    }
  }

  Upcoming source_of(Range depth, Range wide) const {
    Upcoming upcoming;
    if (call.right_is_transposed) return upcoming;
    const auto floats = [&](Index count) {
      return count * bytes_of(call.right.coding) / Index{sizeof(float)};
    };
    const char* first = call.right.at(member * call.depth + depth.begin, wide.begin);
    upcoming.add({reinterpret_cast<const float*>(first), floats(call.columns)}, depth.size(),
                 floats(wide.size()));
    return upcoming;
  }

  const CodedMatmul& call;
  bool in_pairs;
  Index member;
  Range rows, columns;
};

}  // namespace

void coded_matmul(const CodedMatmul& call, float* result, Threads& threads) {
  if (is_thin(call)) return multiply_thin(call, result, threads);
  const bool in_pairs = multiplies_pairs() && call.left.fits_bf16() && call.right.fits_bf16();
  const Index panels = divide_up(call.columns, kWidestPanel);
  const Index tiles = divide_up(call.rows, kTileRows);
  const Index work = call.batch * (call.rows + kCostOfReading) * call.depth * call.columns;
  const Index wanted = task_count(threads, work, call.batch * panels * tiles);
  // A cut between rows converts the right operand once more, and one between columns the left. So
  // the longer side is cut, until the blocks go evenly into the tasks or are many.
  Index row_parts = divide_up(call.rows, kMostCodedRows), column_parts = 1;
  const auto blocks = [&] { return call.batch * row_parts * column_parts; };
  while (blocks() % wanted != 0 && blocks() < 8 * wanted &&
         (row_parts < tiles || column_parts < panels)) {
    const bool is_taller = call.rows * column_parts > call.columns * row_parts;
    ++(column_parts == panels || (is_taller && row_parts < tiles) ? row_parts : column_parts);
  }
  const Index tasks = std::min(blocks(), wanted == 1 ? 1 : 8 * wanted);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(blocks(), task, tasks);
    for (Index index = own.begin; index < own.end; ++index) {
      CodedBlock{call, in_pairs, index / (row_parts * column_parts),
                 share(call.rows, index / column_parts % row_parts, row_parts, kTileRows),
                 share(call.columns, index % column_parts, column_parts, kWidestPanel)}
          .run({result, call.columns});
    }
  });
}

}  // namespace systole::detail::kernels
