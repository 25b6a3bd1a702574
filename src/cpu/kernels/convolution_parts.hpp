// How a convolution and the gradient of its weight divide their work alike.
#pragma once

#include "cpu/kernels/threads.hpp"
#include "cpu/kernels/window_sums.hpp"

namespace systole::detail::kernels {

/// The most terms that are summed in registers.
constexpr Index kTermsInBlock = 256;

/// The outputs of each group, in panels of nearly equal width that are numbered across the groups.
class OutputPanels {
 public:
  struct OutputPanel {
    Index group;
    /// Within the group.
    Range columns;
    /// The same, filled up to whole vectors.
    Index width;
  };

  template <typename Element>
  OutputPanels(const ConvolutionSizes& sizes, const WindowKernels<Element>& kernels)
      : groups_(sizes.groups),
        outputs_(sizes.outputs),
        lanes_(kernels.lanes),
        in_group_(divide_up(outputs_, lanes_ * kernels.panel_vectors)) {}

  Index count() const { return groups_ * in_group_; }
  Index widest() const { return divide_up(divide_up(outputs_, lanes_), in_group_) * lanes_; }
  OutputPanel operator[](Index index) const {
    const Range columns = share(outputs_, index % in_group_, in_group_, lanes_);
    return {index / in_group_, columns, round_up(columns.size(), lanes_)};
  }

 private:
  Index groups_, outputs_, lanes_, in_group_;
};

/// A depthwise convolution with few channels fills a vector with so many neighbouring pixels.
inline Index pixels_in_vector(Index channels, Index lanes) { return divide_up(lanes, channels); }

/// Calls `visit(lattice, count)` for parts of `pixels`, in which each point stands for `count`
/// neighbours: `together` of them where it can, and otherwise one. It changes `pixels`.
template <typename Visit>
void join_neighbours(PixelLattice& pixels, Index together, Visit visit) {
  if (together > 1 && pixels.is_contiguous() && pixels.length >= together) {
    const Index rest = pixels.length % together, joined = pixels.length - rest;
    pixels.length /= together;
    pixels.step = {together, together};
    visit(pixels, together);
    for (LatticePoint& start : pixels.starts) start = {start.own + joined, start.input + joined};
    pixels.length = rest;
    pixels.step = {1, 1};
  }
  if (pixels.length > 0) visit(pixels, 1);
}

/// Shares `items` among tasks, each of which gets a range of them.
template <typename Task>
void share_items(Threads& threads, Index multiply_adds, Index items, Task task) {
  const Index tasks = fine_task_count(threads, multiply_adds, items);
  parallel_for(threads, tasks, [&](Index index) { task(share(items, index, tasks)); });
}

/// What a convolution costs, as multiply-adds of a large product.
inline Index convolution_cost(const ConvolutionSizes& sizes) {
  const Index outputs = sizes.is_depthwise() ? 4 : round_up(sizes.outputs, kLine);
  return sizes.pixels() * sizes.groups * outputs * (sizes.taps() * sizes.inputs + kCostOfReading);
}

}  // namespace systole::detail::kernels
