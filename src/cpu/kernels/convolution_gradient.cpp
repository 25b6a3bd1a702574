#include <utility>

#include "cpu/kernels/convolution.hpp"
#include "cpu/kernels/convolution_parts.hpp"
#include "cpu/kernels/slab_sums.hpp"

namespace systole::detail::kernels {
namespace {

/// The most sums that a task has at once. They stay in the second cache.
constexpr Index kOwnSums = 1 << 16;

/// For bf16, the two halves of the batch are multiplied as one.
ConvolutionSizes in_words(ConvolutionSizes sizes, Index element_size) {
  if (element_size == sizeof(Bf16Bits) && !sizes.is_depthwise()) sizes.batch /= 2;
  return sizes;
}

/// What a task keeps from patch to patch.
struct GradientLists {
  void list_terms(const PixelLattice& pixels, Index longest, Index channels) {
    terms.start(pixels.size(), longest, pixels.step.input * channels, pixels.step.own);
    for (const LatticePoint start : pixels.starts)
      terms.add({start.input * channels, start.own, pixels.length});
  }

  /// A row for each of the patch's taps and of `inputs` channels, in sums that are `width` wide.
  void list_rows(Index channels, Index inputs, Index width) {
    input_rows.resize(patch.taps.size() * inputs);
    sum_rows.resize(input_rows.size());
    Index row = 0;
    patch.taps.for_each([&](LatticePoint tap) {
      for (Index i = 0; i < inputs; ++i, ++row) {
        input_rows[row] = tap.input * channels + i;
        sum_rows[row] = (tap.own * inputs + i) * width;
      }
    });
  }

  /// Where those rows lie in the weight, for all taps.
  std::span<const Index> weight_rows(const ConvolutionSizes& sizes, Range inputs) {
    sum_rows.clear();
    sum_rows.reserve(sizes.taps() * inputs.size());
    for (Index tap = 0; tap < sizes.taps(); ++tap) {
      for (Index i = inputs.begin; i < inputs.end; ++i)
        sum_rows.push_back((tap * sizes.inputs + i) * sizes.groups * sizes.outputs);
    }
    return sum_rows;
  }

  Patch patch;
  TermBlocks terms;
  std::vector<TermRun> packed_terms;
  std::vector<Index> input_rows, sum_rows;
};

template <typename Element>
class DenseGradient {
  using Word = typename WindowKernels<Element>::Word;
  using Sum = SumOf<Element>;

 public:
  explicit DenseGradient(const ConvolutionCall<Element>& call)
      : call_(call),
        sizes_(in_words(call.sizes, sizeof(Element))),
        kernels_(window_kernels<Element>()),
        panels_(sizes_, kernels_),
        plan_(sizes_, gradient_chunk_pixels(sizes_)),
        totals_(call, sizes_) {}

  void run(Threads& threads) const {
    const Word* input = input_words(threads);
    // An item is a slab, some panels, and some of a group's inputs.
    const Index wanted = divide_up(2 * threads.count(), totals_.slabs());
    const Index fitting = std::max<Index>(1, kOwnSums / (sizes_.taps() * panels_.widest()));
    const Index panel_parts =
        std::clamp(wanted, divide_up(panels_.count(), std::max<Index>(1, fitting / sizes_.inputs)),
                   panels_.count());
    const Index input_parts =
        std::max(divide_up(sizes_.inputs, fitting),
                 std::min(divide_up(wanted, panel_parts), divide_up(sizes_.inputs, kLine)));
    const Index items = totals_.slabs() * input_parts * panel_parts;
    share_items(threads, convolution_cost(sizes_), items, [&](Range own) {
      GradientLists lists;
      for (Index item = own.begin; item < own.end; ++item) {
        sum_slab(input, item / panel_parts / input_parts,
                 share(sizes_.inputs, item / panel_parts % input_parts, input_parts),
                 share(panels_.count(), item % panel_parts, panel_parts), lists);
      }
    });
    totals_.add_up(threads);
  }

 private:
  const Word* input_words(Threads& threads) const {
    if constexpr (std::is_same_v<Element, Word>) {
      return call_.input;
    } else {
      const Index size = sizes_.input_pixels() * sizes_.groups * sizes_.inputs;
      share_items(threads, kCostOfReading * size, divide_up(size, kLine), [&](Range lines) {
        const Index first = lines.begin * kLine;
        const TermRun row = {0, 0, 1};
        kernels_.pack(
            {call_.input + first, {&row, 1}, 0, 0, std::min(size, lines.end * kLine) - first, size},
            totals_.end() + first);
      });
      return totals_.end();
    }
  }

  void sum_slab(const Word* input, Index slab, Range inputs, Range panels,
                GradientLists& lists) const {
    const Index width = panels_.widest(), size = sizes_.taps() * inputs.size() * width;
    // A row for each panel: [taps, inputs, width].
    const Matrix<Sum> sums = {thread_scratch<Sum>(panels.size() * size + kTermsInBlock * width),
                              size};
    std::fill_n(sums.data, panels.size() * size, Sum{0});
    const Range chunks = share(plan_.chunks(), slab, totals_.slabs());
    for (Index chunk = chunks.begin; chunk < chunks.end; ++chunk) {
      plan_.for_each_patch(chunk, lists.patch, [&] {
        if (lists.patch.taps.size() == 0) return;
        lists.list_rows(sizes_.groups * sizes_.inputs, inputs.size(), width);
        lists.list_terms(lists.patch.pixels, kTermsInBlock, sizes_.groups * sizes_.inputs);
        for (Index block = 0; block < lists.terms.count(); ++block)
          add_block(input + inputs.begin, lists.terms[block], panels, sums, lists);
      });
    }
    const std::span<const Index> rows = lists.weight_rows(sizes_, inputs);
    for (Index index = 0; index < panels.size(); ++index) {
      const auto panel = panels_[panels.begin + index];
      totals_.store(slab, {sums.row(index), width}, panel.columns.size(),
                    panel.group * sizes_.outputs + panel.columns.begin, rows);
    }
  }

  /// The block's cotangents are packed behind `sums`.
  void add_block(const Word* input, std::span<const TermRun> terms, Range panels, Matrix<Sum> sums,
                 GradientLists& lists) const {
    const Index columns = sizes_.groups * sizes_.outputs;
    const LatticePoint step = lists.patch.pixels.step;
    Word* packed = sums.row(panels.size());
    lists.packed_terms.assign(terms.begin(), terms.end());
    Index row = 0;
    for (TermRun& run : lists.packed_terms) run.right = std::exchange(row, row + run.length);
    for (Index index = 0; index < panels.size(); ++index) {
      const auto panel = panels_[panels.begin + index];
      kernels_.pack({call_.factor + panel.group * sizes_.outputs + panel.columns.begin, terms,
                     columns, step.own * columns, panel.columns.size(), sizes_.pixels() * columns},
                    packed);
      kernels_.dense({.rows = std::ssize(lists.input_rows),
                      .columns = panel.width,
                      .terms = lists.packed_terms,
                      .left = input + panel.group * sizes_.inputs,
                      .left_rows = lists.input_rows.data(),
                      .left_step = step.input * sizes_.groups * sizes_.inputs,
                      .right = packed,
                      .result = sums.row(index),
                      .result_rows = lists.sum_rows.data(),
                      .adds = true});
    }
  }

  const ConvolutionCall<Element>& call_;
  ConvolutionSizes sizes_;
  const WindowKernels<Element>& kernels_;
  OutputPanels panels_;
  PatchPlan plan_;
  SlabSums<Element> totals_;
};

/// For these channels. With few, there is a column for each channel of several pixels at first.
template <typename Element>
void sum_depthwise_slab(const ConvolutionCall<Element>& call, const PatchPlan& plan,
                        const SlabSums<Element>& totals, Index slab, Range own,
                        GradientLists& lists) {
  using Sum = SumOf<Element>;
  const auto& kernels = window_kernels<Element>();
  const Index channels = call.sizes.groups, together = pixels_in_vector(channels, kernels.lanes);
  const Index taps = call.sizes.taps(), width = round_up(together * own.size(), kLine);
  const Matrix<Sum> sums = {thread_scratch<Sum>(taps * width), width};
  std::fill_n(sums.data, taps * width, Sum{0});
  // Each vector of channels goes through a block's pixels, which should stay in the first cache.
  const Index longest = std::clamp<Index>(2048 / channels, 16, kTermsInBlock);
  const auto add = [&](const PixelLattice& pixels, Index count) {
    lists.list_terms(pixels, longest, channels);
    for (Index block = 0; block < lists.terms.count(); ++block) {
      kernels.depthwise_unrounded({.rows = std::ssize(lists.input_rows),
                                   .columns = count * own.size(),
                                   .terms = lists.terms[block],
                                   .left = call.input + own.begin,
                                   .left_rows = lists.input_rows.data(),
                                   .left_step = pixels.step.input * channels,
                                   .right = call.factor + own.begin,
                                   .right_pitch = channels,
                                   .right_step = pixels.step.own * channels,
                                   .result = sums.data,
                                   .result_rows = lists.sum_rows.data(),
                                   .adds = true});
    }
  };
  const Range chunks = share(plan.chunks(), slab, totals.slabs());
  for (Index chunk = chunks.begin; chunk < chunks.end; ++chunk) {
    plan.for_each_patch(chunk, lists.patch, [&] {
      if (lists.patch.taps.size() == 0) return;
      lists.list_rows(channels, 1, width);
      join_neighbours(lists.patch.pixels, together, add);
    });
  }
  for (Index tap = 0; together > 1 && tap < taps; ++tap)
    window_kernels<Sum>().add_up({sums.row(tap), channels}, together, channels, sums.row(tap));
  totals.store(slab, sums, own.size(), own.begin, lists.weight_rows(call.sizes, {0, 1}));
}

template <typename Element>
void depthwise_gradient(const ConvolutionCall<Element>& call, Threads& threads) {
  const ConvolutionSizes& sizes = call.sizes;
  const PatchPlan plan(sizes, gradient_chunk_pixels(sizes));
  const SlabSums<Element> totals(call, sizes);
  const Index parts = std::clamp(divide_up(threads.count(), totals.slabs()), Index{1},
                                 std::max<Index>(1, sizes.groups / (2 * kLine)));
  share_items(threads, convolution_cost(sizes), totals.slabs() * parts, [&](Range items) {
    GradientLists lists;
    for (Index item = items.begin; item < items.end; ++item) {
      sum_depthwise_slab(call, plan, totals, item / parts,
                         share(sizes.groups, item % parts, parts, kLine), lists);
    }
  });
  totals.add_up(threads);
}

}  // namespace

Index convolution_gradient_scratch(const ConvolutionSizes& sizes, Index element_size) {
  const ConvolutionSizes words = in_words(sizes, element_size);
  const Index slabs = slab_count(words);
  const Index sums = slabs > 1 ? slabs * words.weights() : 0;
  const Index pairs =
      words.batch == sizes.batch ? 0 : words.input_pixels() * words.groups * words.inputs;
  return 3 * kLine + sums * divide_up(element_size, sizeof(float)) + pairs;
}

template <typename Element>
void convolution_gradient(const ConvolutionCall<Element>& call, Threads& threads) {
  if (call.sizes.is_depthwise()) return depthwise_gradient(call, threads);
  DenseGradient<Element>(call).run(threads);
}
template void convolution_gradient(const ConvolutionCall<float>&, Threads&);
template void convolution_gradient(const ConvolutionCall<double>&, Threads&);
template void convolution_gradient(const ConvolutionCall<Bf16Bits>&, Threads&);

}  // namespace systole::detail::kernels
