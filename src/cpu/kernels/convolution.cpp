#include "cpu/kernels/convolution.hpp"

#include <limits>

#include "cpu/kernels/convolution_parts.hpp"

namespace systole::detail::kernels {
namespace {

/// The floats of input and results in a chunk, and of weights that it meets at once. Both stay in
/// the second cache.
constexpr Index kChunkFloats = 1 << 16, kWeightFloats = 1 << 17;

/// A result's sum does not depend on its chunk, so chunks may depend on the threads.
Index chunk_pixels(const ConvolutionSizes& sizes, const Threads& threads, Index fewest) {
  const Index fitting = kChunkFloats / (sizes.groups * (sizes.inputs + sizes.outputs));
  return std::max(fewest, std::min(fitting, sizes.pixels() / (4 * threads.count())));
}

/// Where the rows of `WindowSums` start, for pixels with so many elements.
struct PixelRows {
  void assign(const PixelLattice& pixels, Index inputs, Index outputs) {
    input.resize(pixels.size());
    result.resize(pixels.size());
    Index row = 0;
    pixels.for_each([&](LatticePoint pixel) {
      input[row] = pixel.input * inputs;
      result[row++] = pixel.own * outputs;
    });
  }

  std::vector<Index> input, result;
};

template <typename Element>
class DenseConvolution {
  using Kernels = WindowKernels<Element>;
  using Word = typename Kernels::Word;
  using Sum = typename Kernels::Sum;

 public:
  explicit DenseConvolution(const ConvolutionCall<Element>& call)
      : call_(call),
        sizes_(call.sizes),
        kernels_(window_kernels<Element>()),
        panels_(sizes_, kernels_),
        words_(sizes_.inputs / Kernels::kInWord),
        depth_(sizes_.taps() * words_) {}

  void run(Threads& threads) const {
    pack_weight(threads);
    // Each chunk reads all the weights, so it needs enough pixels to repay that.
    const PatchPlan plan(sizes_, chunk_pixels(sizes_, threads, 256));
    const Index fitting = std::max<Index>(1, kWeightFloats / (depth_ * panels_.widest()));
    const Index parts = std::clamp(divide_up(4 * threads.count(), plan.chunks()),
                                   divide_up(panels_.count(), fitting), panels_.count());
    share_items(threads, convolution_cost(sizes_), plan.chunks() * parts, [&](Range items) {
      Patch patch;
      PixelRows rows;
      TermBlocks terms;
      for (Index item = items.begin; item < items.end; ++item) {
        const Range own = share(panels_.count(), item % parts, parts);
        plan.for_each_patch(item / parts, patch, [&] {
          rows.assign(patch.pixels, sizes_.groups * words_, sizes_.groups * sizes_.outputs);
          list_terms(patch.taps, terms);
          for (Index panel = own.begin; panel < own.end; ++panel)
            multiply(rows, terms, panels_[panel]);
        });
      }
    });
  }

 private:
  /// [depth, the panel's width]
  Word* packed(const OutputPanels::OutputPanel& panel) const {
    const Index column =
        panel.group * round_up(sizes_.outputs, kernels_.lanes) + panel.columns.begin;
    return reinterpret_cast<Word*>(align_to_line(call_.scratch)) + column * depth_;
  }

  /// A few rows at a time, so that the weight is read in order.
  void pack_weight(Threads& threads) const {
    constexpr Index kRows = 16;
    const Index columns = sizes_.groups * sizes_.outputs, pitch = Kernels::kInWord * columns;
    share_items(
        threads, kCostOfReading * sizes_.weights(), divide_up(depth_, kRows), [&](Range items) {
          for (Index row = items.begin * kRows; row < items.end * kRows; row += kRows) {
            const TermRun rows = {0, row, std::min(kRows, depth_ - row)};
            for (Index index = 0; index < panels_.count(); ++index) {
              const auto panel = panels_[index];
              kernels_.pack({call_.factor + panel.group * sizes_.outputs + panel.columns.begin,
                             {&rows, 1},
                             pitch,
                             pitch,
                             panel.columns.size(),
                             columns},
                            packed(panel) + row * panel.width);
            }
          }
        });
  }

  void list_terms(const PixelLattice& taps, TermBlocks& terms) const {
    terms.start(taps.size() * words_, kTermsInBlock, 1, 1);
    const auto add = [&](LatticePoint tap, Index count) {
      terms.add({tap.input * sizes_.groups * words_, tap.own * words_, count * words_});
    };
    if (sizes_.groups == 1 && taps.is_contiguous()) {
      for (const LatticePoint start : taps.starts) add(start, taps.length);
    } else {
      taps.for_each([&](LatticePoint tap) { add(tap, 1); });
    }
  }

  void multiply(const PixelRows& rows, const TermBlocks& terms,
                const OutputPanels::OutputPanel& panel) const {
    // A multiple of each tile's height, whose sums stay in the first cache.
    constexpr Index kRows = 120;
    Element* result = call_.result + panel.group * sizes_.outputs + panel.columns.begin;
    const bool is_direct = std::is_same_v<Element, Sum> && panel.columns.size() == panel.width;
    const Matrix<Sum> kept = {is_direct ? nullptr : thread_scratch<Sum>(kRows * panel.width),
                              panel.width};
    const Index count = std::ssize(rows.input);
    Index kept_rows[kRows];
    for (Index r = 0; !is_direct && r < std::min(kRows, count); ++r) kept_rows[r] = r * kept.stride;
    for (Index first = 0; first < count; first += kRows) {
      const Index some = std::min(kRows, count - first);
      for (Index block = 0; block < terms.count(); ++block) {
        kernels_.dense({.rows = some,
                        .columns = panel.width,
                        .terms = terms[block],
                        .left = reinterpret_cast<const Word*>(call_.input) + panel.group * words_,
                        .left_rows = &rows.input[first],
                        .left_step = 1,
                        .right = packed(panel),
                        .result = is_direct ? reinterpret_cast<Sum*>(result) : kept.data,
                        .result_rows = is_direct ? &rows.result[first] : kept_rows,
                        .adds = block > 0});
      }
      if (!is_direct) kernels_.store(kept, some, panel.columns.size(), result, &rows.result[first]);
    }
  }

  const ConvolutionCall<Element>& call_;
  const ConvolutionSizes& sizes_;
  const Kernels& kernels_;
  OutputPanels panels_;
  /// Those of one group in a pixel, and in a window.
  Index words_, depth_;
};

/// The weight with each row `copies` times in a row.
template <typename Element>
const Element* repeated_weight(const ConvolutionCall<Element>& call, Index copies) {
  if (copies == 1) return call.factor;
  const Index channels = call.sizes.groups;
  auto* weight = reinterpret_cast<Element*>(align_to_line(call.scratch));
  for (Index i = 0; i < call.sizes.taps() * copies; ++i)
    std::copy_n(call.factor + i / copies * channels, channels, weight + i * channels);
  return weight;
}

template <typename Element>
void convolve_depthwise(const ConvolutionCall<Element>& call, Threads& threads) {
  const auto& kernels = window_kernels<Element>();
  const Index channels = call.sizes.groups, together = pixels_in_vector(channels, kernels.lanes);
  const Element* weight = repeated_weight(call, together);
  // Each block would be rounded to bf16.
  const Index longest =
      std::is_same_v<Element, Bf16Bits> ? std::numeric_limits<Index>::max() : kTermsInBlock;
  const PatchPlan plan(call.sizes, chunk_pixels(call.sizes, threads, 64 * together));
  share_items(threads, convolution_cost(call.sizes), plan.chunks(), [&](Range chunks) {
    Patch patch;
    PixelRows rows;
    TermBlocks terms;
    const auto multiply = [&](const PixelLattice& pixels, Index count) {
      rows.assign(pixels, channels, channels);
      for (Index block = 0; block < terms.count(); ++block) {
        kernels.depthwise({.rows = pixels.size(),
                           .columns = count * channels,
                           .terms = terms[block],
                           .left = call.input,
                           .left_rows = rows.input.data(),
                           .left_step = patch.taps.step.input * channels,
                           .right = weight,
                           .right_pitch = together * channels,
                           .right_step = patch.taps.step.own * together * channels,
                           .result = call.result,
                           .result_rows = rows.result.data(),
                           .adds = block > 0});
      }
    };
    for (Index chunk = chunks.begin; chunk < chunks.end; ++chunk) {
      plan.for_each_patch(chunk, patch, [&] {
        const PixelLattice& taps = patch.taps;
        terms.start(taps.size(), longest, taps.step.input * channels, taps.step.own);
        for (const LatticePoint start : taps.starts)
          terms.add({start.input * channels, start.own, taps.length});
        join_neighbours(patch.pixels, together, multiply);
      });
    }
  });
}

}  // namespace

Index convolution_scratch(const ConvolutionSizes& sizes, Index element_size) {
  const Index columns = sizes.is_depthwise() ? (sizes.groups < kLine ? 2 * kLine : 0)
                                             : sizes.groups * round_up(sizes.outputs, kLine);
  return kLine + divide_up(sizes.taps() * sizes.inputs * columns * element_size, sizeof(float));
}

template <typename Element>
void convolve(const ConvolutionCall<Element>& call, Threads& threads) {
  if (call.sizes.is_depthwise()) return convolve_depthwise(call, threads);
  DenseConvolution<Element>(call).run(threads);
}
template void convolve(const ConvolutionCall<float>&, Threads&);
template void convolve(const ConvolutionCall<double>&, Threads&);
template void convolve(const ConvolutionCall<Bf16Bits>&, Threads&);

}  // namespace systole::detail::kernels
