#include "cpu/kernels/weight_gradient.hpp"

#include "cpu/kernels/product.hpp"
#include "cpu/kernels/transpose.hpp"

// The gradient is transpose([x, 1]) * d_z, a sum over the samples. A task owns some of the
// features, and so some rows of the gradient. It adds the samples in order, a block at a time,
// which leaves no partial sums to merge.

namespace systole::detail::kernels {
namespace {

constexpr Index kSamples = Packed::kBlockDepth;
/// Not a power of two, which would put the rows of a transposed block into the same cache sets.
constexpr Index kTransposedStride = kSamples + kLine;
constexpr Index kPanelSize = kSamples * kWidestPanel;

/// Every task packs all of d_z for itself, which too few features would not repay.
Index most_tasks(Index features) { return std::clamp<Index>(features / 32, 1, 32); }

Range overlap(Range range, Range bounds) {
  return {std::clamp(range.begin, bounds.begin, bounds.end),
          std::clamp(range.end, bounds.begin, bounds.end)};
}

/// The thread's scratch holds a panel of d_z, and then a block of the task's [x, 1], transposed.
class Task {
 public:
  Task(const WeightGradient& call, Index index, Index tasks)
      : call_(call),
        features_(share(call.features, index, tasks, kLine)),
        owns_bias_(call.d_bias != nullptr && index == tasks - 1),
        d_z_{call.d_z, call.columns},
        panel_(thread_scratch(kPanelSize + (features_.size() + 1) * kTransposedStride)),
        block_{panel_ + kPanelSize, kTransposedStride} {}

  void run() const {
    if (owns_bias_) std::fill_n(block_.row(features_.size()), kSamples, 1.0F);
    for (Index first = 0; first < call_.samples; first += kSamples) {
      const Range samples = block_from(first);
      for_each_piece(samples, features_, [&](Input piece, Range rows, Range columns) {
        transpose(piece, rows.size(), columns.size(),
                  block_.from(columns.begin - features_.begin, rows.begin - first));
      });
      for (Index column = 0; column < d_z_.stride; column += kWidestPanel) add(samples, column);
    }
  }

 private:
  Range block_from(Index first) const { return {first, std::min(call_.samples, first + kSamples)}; }
  Index panel_width(Index column) const { return std::min(kWidestPanel, d_z_.stride - column); }

  /// Calls `visit(piece, samples, features)` on the arrays that hold a part of x.
  template <typename Visit>
  void for_each_piece(Range samples, Range features, Visit visit) const {
    for (const auto& [array, array_samples, array_features] : call_.x) {
      const Range rows = overlap(samples, array_samples);
      const Range columns = overlap(features, array_features);
      if (rows.size() == 0 || columns.size() == 0) continue;
      const Input matrix = {array, array_features.size()};
      visit(matrix.from(rows.begin - array_samples.begin, columns.begin - array_features.begin),
            rows, columns);
    }
  }

  /// The next panel of d_z, and this panel's share of the next block of x.
  Upcoming upcoming_after(Range samples, Index column) const {
    Upcoming upcoming;
    const Range next_samples = block_from(samples.end);
    if (const Index next = column + kWidestPanel; next < d_z_.stride) {
      upcoming.add(d_z_.from(samples.begin, next), samples.size(), panel_width(next));
    } else {
      upcoming.add(d_z_.from(next_samples.begin, 0), next_samples.size(), panel_width(0));
    }
    const Range part =
        share(features_.size(), column / kWidestPanel, divide_up(d_z_.stride, kWidestPanel), kLine);
    for_each_piece(next_samples, {features_.begin + part.begin, features_.begin + part.end},
                   [&](Input piece, Range rows, Range columns) {
                     upcoming.add(piece, rows.size(), columns.size());
                   });
    return upcoming;
  }

  /// Adds a block of samples to the columns of one panel.
  void add(Range samples, Index column) const {
    const Packed panel = {panel_, samples.size(), panel_width(column)};
    pack(d_z_.from(samples.begin, column), panel);
    Upcoming upcoming = upcoming_after(samples, column);
    const auto add_rows = [&](float* gradient, Range gradient_features, Range wanted) {
      const Range rows = overlap(wanted, gradient_features);
      if (rows.size() == 0) return;
      const Output sums =
          Output{gradient, d_z_.stride}.from(rows.begin - gradient_features.begin, column);
      multiply({.rows = rows.size(),
                .left = block_.from(rows.begin - features_.begin, 0),
                .right = panel,
                .initial = samples.begin == 0 ? Output{} : sums,
                .result = sums,
                .upcoming = &upcoming});
    };
    for (const auto& [array, features] : call_.d_weight) add_rows(array, features, features_);
    const Range ones = {call_.features, call_.features + 1};
    if (owns_bias_) add_rows(call_.d_bias, ones, ones);
  }

  WeightGradient call_;
  Range features_;
  bool owns_bias_;
  Input d_z_;
  float* panel_;
  Output block_;
};

}  // namespace

void weight_gradient(const WeightGradient& call, Threads& threads) {
  // So many features' block stays in the second cache.
  constexpr Index kMostFeatures = 768;
  const Index busy =
      task_count(threads, call.samples * call.features * call.columns, most_tasks(call.features));
  const Index tasks = round_up(std::max<Index>(1, divide_up(call.features, kMostFeatures)), busy);
  parallel_for(threads, tasks, [&](Index task) { Task(call, task, tasks).run(); });
}

}  // namespace systole::detail::kernels
