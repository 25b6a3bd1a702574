#include "cpu/kernels/panel_matmul.hpp"

#include <memory>

#include "cpu/kernels/product.hpp"
#include "cpu/kernels/thin_coded.hpp"

namespace systole::detail::kernels {
namespace {

/// The rows whose sums are held at once. Each band of them packs the right operand again.
constexpr Index kBandRows = 96 * kTileRows;

class Panels {
 public:
  Panels(const CodedMatmul& call, const LowRankTerm& term, CodedResult result, Threads& threads)
      : call_(call),
        term_(term),
        result_(result),
        in_pairs_(multiplies_pairs() && call.left.fits_bf16() && call.right.fits_bf16()),
        words_(divide_up(call.depth, in_pairs_ ? 2 : 1)),
        left_{static_cast<const float*>(call.left.data), words_} {
    const bool lies_in_words = in_pairs_ ? call.left.coding == Coding::bf16 && call.depth % 2 == 0
                                         : call.left.coding == Coding::f32;
    if (lies_in_words) return;
    converted_ = std::make_unique_for_overwrite<float[]>(call.rows * words_);
    const Output words{converted_.get(), words_};
    const Index tasks = task_count(threads, kCostOfReading * call.rows * call.depth, call.rows);
    sweep(threads, tasks, words.data, tasks, [&](Index task) {
      const Range rows = share(call.rows, task, tasks);
      read_words(call.left, rows, {0, call.depth},
                 in_pairs_ ? Words::pairs_of_columns : Words::floats, words.from(rows.begin, 0));
    });
    left_ = words;
  }

  /// Some rows of the panel that begins at `column`.
  void run(Range rows, Index column) const {
    const Index width = std::min(kWidestPanel, call_.columns - column);
    const Packed panel{thread_scratch((words_ + term_.rank + kBandRows) * kWidestPanel), words_,
                       width};
    const Packed low_rank{panel.end(), term_.rank, width};
    const Output sums =
        result_.coding == Coding::f32
            ? Output{static_cast<float*>(result_.data), call_.columns}.from(rows.begin, column)
            : Output{low_rank.end(), kWidestPanel};
    pack_coded(call_.right, call_.right_is_transposed, {0, call_.depth}, {column, column + width},
               in_pairs_, panel);
    if (term_.rank > 0) {
      pack(term_.right.from(0, column), low_rank);
      multiply({.rows = rows.size(),
                .left = term_.left.from(0, rows.begin),
                .right = low_rank,
                .initial = {},
                .result = sums,
                .left_is_transposed = true});
    }
    Upcoming upcoming = source_of(column + width);
    multiply({.rows = rows.size(),
              .left = left_.from(rows.begin, 0),
              .right = panel,
              .initial = term_.rank > 0 ? sums : Output(),
              .result = sums,
              .upcoming = &upcoming,
              .in_pairs = in_pairs_});
    if (result_.coding == Coding::f32) return;
    const Matrix<Bf16Bits> rounded{static_cast<Bf16Bits*>(result_.data), call_.columns};
    write_bf16(sums, rows.size(), width, rounded.from(rows.begin, column));
  }

 private:
  Upcoming source_of(Index column) const {
    const Coded& right = call_.right;
    const Index width = std::min(kWidestPanel, call_.columns - column);
    const auto floats = [&](Index count) {
      return count * bytes_of(right.coding) / Index{sizeof(float)};
    };
    const auto from = [&](Index row, Index first) {
      return Input{reinterpret_cast<const float*>(right.at(row, first)), floats(right.stride)};
    };
    Upcoming upcoming;
    if (width > 0 && call_.right_is_transposed)
      upcoming.add(from(column, 0), width, floats(call_.depth));
    if (width > 0 && !call_.right_is_transposed)
      upcoming.add(from(0, column), call_.depth, floats(width));
    return upcoming;
  }

  const CodedMatmul& call_;
  const LowRankTerm& term_;
  CodedResult result_;
  bool in_pairs_;
  Index words_;
  Input left_;
  std::unique_ptr<float[]> converted_;
};

void multiply_whole(const CodedMatmul& call, const LowRankTerm& term, CodedResult result,
                    Threads& threads) {
  const Index size = call.batch * call.rows * call.columns;
  const auto own = std::make_unique_for_overwrite<float[]>(result.coding == Coding::f32 ? 0 : size);
  float* sums = result.coding == Coding::f32 ? static_cast<float*>(result.data) : own.get();
  coded_matmul(call, sums, threads);
  if (term.rank > 0) {
    coded_matmul({1,
                  call.rows,
                  term.rank,
                  call.columns,
                  {term.left.data, Coding::f32, term.left.stride},
                  true,
                  {term.right.data, Coding::f32, term.right.stride},
                  false,
                  /*adds=*/true},
                 sums, threads);
  }
  if (result.coding != Coding::f32)
    write_bf16({sums, 0}, 1, size, {static_cast<Bf16Bits*>(result.data), 0});
}

}  // namespace

bool suits_panels(Index batch, Index rows, Index depth, bool left_is_transposed) {
  // A panel of the whole depth must stay in the second cache.
  constexpr Index kDeepest = 2048;
  return batch == 1 && rows > kThinCodedRows && depth <= kDeepest && !left_is_transposed;
}

// Tasks share the tiles of all bands and panels in order, so a panel is packed twice only where one
// task ends and the next begins.
void panel_matmul(const CodedMatmul& call, const LowRankTerm& term, CodedResult result,
                  Threads& threads) {
  if (!suits_panels(call.batch, call.rows, call.depth, call.left_is_transposed) ||
      call.left.is_scaled())
    return multiply_whole(call, term, result, threads);
  const Panels all(call, term, result, threads);
  const Index bands = divide_up(call.rows, kBandRows),
              panels = divide_up(call.columns, kWidestPanel);
  const Index tiles = divide_up(divide_up(call.rows, bands), kTileRows),
              units = bands * panels * tiles;
  const Index work = (call.rows + kCostOfReading) * call.depth * call.columns;
  const Index busy = task_count(threads, work, units);
  const Index tasks = std::max(busy, fine_task_count(threads, work, bands * panels / 4));
  sweep(threads, tasks, nullptr, tasks, [&](Index task) {
    const Range own = share(units, task, tasks);
    for (Index unit = own.begin; unit < own.end;) {
      const Index piece = unit / tiles, end = std::min(own.end, (piece + 1) * tiles);
      const Range band = share(call.rows, piece / panels, bands);
      const Range rows{band.begin + (unit - piece * tiles) * kTileRows,
                       std::min(band.end, band.begin + (end - piece * tiles) * kTileRows)};
      if (rows.size() > 0) all.run(rows, piece % panels * kWidestPanel);
      unit = end;
    }
  });
}

}  // namespace systole::detail::kernels
