#include "cpu/kernels/patches.hpp"

#include <numeric>

namespace systole::detail::kernels {

std::vector<PatchPlan::AxisPatch> PatchPlan::patches_of(const ConvolutionAxis& axis) {
  // With a dilated input, only every so many results have the same taps, and those are spaced too.
  const auto step_for = [&](Index distance) {
    const Index common = std::gcd(distance, axis.input_dilation);
    return LatticePoint{axis.input_dilation / common, distance / common};
  };
  const LatticePoint step = step_for(axis.stride), tap_step = step_for(axis.tap_dilation);
  std::vector<AxisPatch> patches;
  for (Index phase = 0; phase < std::min(step.own, axis.results); ++phase) {
    for (Index result = phase; result < axis.results;) {
      const Index origin = result * axis.stride - axis.low;
      Index tap = origin < 0 ? divide_up(-origin, axis.tap_dilation) : 0;
      while (tap < axis.taps && (origin + tap * axis.tap_dilation) % axis.input_dilation != 0)
        ++tap;
      const Index input = (origin + tap * axis.tap_dilation) / axis.input_dilation;
      AxisPatch patch{Progression{LatticePoint{result, input}, 1, step},
                      Progression{LatticePoint{tap, 0}, 0, tap_step}};
      if (tap < axis.taps && input < axis.inputs) {
        patch.taps.count = std::min(divide_up(axis.taps - tap, tap_step.own),
                                    divide_up(axis.inputs - input, tap_step.input));
        // The patch ends when its last tap leaves the input, or an earlier one enters it.
        Index room = axis.inputs - input - (patch.taps.count - 1) * tap_step.input;
        if (tap >= tap_step.own) room = std::min(room, tap_step.input - input);
        patch.pixels.count =
            std::min(divide_up(axis.results - result, step.own), divide_up(room, step.input));
      }
      if (patch.taps.count == 0 && result != phase && patches.back().taps.count == 0) {
        ++patches.back().pixels.count;
      } else {
        patches.push_back(patch);
      }
      result += patch.pixels.count * step.own;
    }
  }
  return patches;
}

PatchPlan::PatchPlan(const ConvolutionSizes& sizes, Index chunk_pixels) {
  for (std::size_t i = kRank; i-- > 0;) {
    const ConvolutionAxis axis =
        i == 0 ? ConvolutionAxis{sizes.batch, sizes.batch} : sizes.axes[i - 1];
    axes_[i] = {axis, patches_of(axis), divide_up(axis.results, chunk_pixels)};
    chunk_pixels = std::max<Index>(1, chunk_pixels / axis.results);
  }
}

Index PatchPlan::chunks() const {
  Index count = 1;
  for (const DividedAxis& axis : axes_) count *= axis.parts;
  return count;
}

/// Its lines are as long as the box allows.
void PatchPlan::fill(PixelLattice& lattice, const Box& box) {
  LatticePoint first = {0, 0};
  for (const Progression& each : box)
    first = {first.own + each.first.own, first.input + each.first.input};
  lattice.starts.assign(1, first);
  lattice.length = 1;
  lattice.step = {1, 1};
  for (std::size_t i = kRank; i-- > 0;) {
    const auto& [unused, count, step] = box[i];
    const Index lines = std::ssize(lattice.starts);
    if (count == 1) continue;
    if (lattice.length == 1) lattice.step = step;
    if (lines == 1 && step == LatticePoint{lattice.length * lattice.step.own,
                                           lattice.length * lattice.step.input}) {
      lattice.length *= count;
      continue;
    }
    lattice.starts.resize(lines * count);
    for (Index line = lines; line < lines * count; ++line) {
      const LatticePoint before = lattice.starts[line - lines];
      lattice.starts[line] = {before.own + step.own, before.input + step.input};
    }
  }
}

void PatchPlan::for_each_patch(Index chunk, Patch& patch,
                               const std::function<void()>& visit) const {
  // The axes' patches inside the chunk, with their points numbered as in whole arrays.
  std::array<std::vector<AxisPatch>, kRank> inside;
  Index inputs = 1, results = 1, taps = 1, combinations = 1;
  for (std::size_t i = kRank; i-- > 0;) {
    const DividedAxis& axis = axes_[i];
    const Range range = share(axis.sizes.results, chunk % axis.parts, axis.parts);
    chunk /= axis.parts;
    const auto part = [&](const Progression& all, Range own, Index pitch) {
      return Progression{{(all.first.own + own.begin * all.step.own) * pitch,
                          (all.first.input + own.begin * all.step.input) * inputs},
                         own.size(),
                         {all.step.own * pitch, all.step.input * inputs}};
    };
    for (const auto& [pixels, own_taps] : axis.patches) {
      const Index first = pixels.first.own, step = pixels.step.own;
      if (first >= range.end || first + (pixels.count - 1) * step < range.begin) continue;
      const Range own = {divide_up(std::max<Index>(0, range.begin - first), step),
                         std::min(pixels.count, divide_up(range.end - first, step))};
      if (own.size() > 0)
        inside[i].push_back(
            {part(pixels, own, results), part(own_taps, {0, own_taps.count}, taps)});
    }
    inputs *= axis.sizes.inputs;
    results *= axis.sizes.results;
    taps *= axis.sizes.taps;
    combinations *= std::ssize(inside[i]);
  }
  for (Index combination = 0; combination < combinations; ++combination) {
    Box pixels, own_taps;
    Index rest = combination;
    for (std::size_t i = kRank; i-- > 0; rest /= std::ssize(inside[i])) {
      const AxisPatch& chosen = inside[i][rest % std::ssize(inside[i])];
      pixels[i] = chosen.pixels;
      own_taps[i] = chosen.taps;
    }
    fill(patch.pixels, pixels);
    fill(patch.taps, own_taps);
    visit();
  }
}

void TermBlocks::start(Index terms, Index longest, Index left_step, Index right_step) {
  runs_.clear();
  firsts_.assign(1, 0);
  room_ = length_ = terms <= longest ? terms : divide_up(terms, divide_up(terms, longest));
  left_step_ = left_step;
  right_step_ = right_step;
}

void TermBlocks::add(TermRun run) {
  while (run.length > 0) {
    if (room_ == 0) {
      firsts_.push_back(runs_.size());
      room_ = length_;
    }
    const Index taken = std::min(room_, run.length);
    runs_.push_back({run.left, run.right, taken});
    room_ -= taken;
    run = {run.left + taken * left_step_, run.right + taken * right_step_, run.length - taken};
  }
}

std::span<const TermRun> TermBlocks::operator[](Index block) const {
  const std::size_t end = block + 1 < count() ? firsts_[block + 1] : runs_.size();
  return std::span(runs_).subspan(firsts_[block], end - firsts_[block]);
}

}  // namespace systole::detail::kernels
