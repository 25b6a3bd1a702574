// Where a convolution's windows lie. Its results are divided into patches, whose pixels all have
// the same taps inside the input. So padding, and the zeros of a dilated input, are never read.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "cpu/kernels/matrix.hpp"

namespace systole::detail::kernels {

/// Tap t of result r reads place `r * stride + t * tap_dilation - low` of the dilated input.
struct ConvolutionAxis {
  Index inputs = 1, results = 1, taps = 1;
  Index stride = 1, low = 0, input_dilation = 1, tap_dilation = 1;
  bool operator==(const ConvolutionAxis&) const = default;
};

///   input  [batch, spatial..., groups * inputs]
///   weight [taps..., inputs, groups * outputs]
///   result [batch, spatial..., groups * outputs]
struct ConvolutionSizes {
  static constexpr std::size_t kAxes = 3;

  Index batch, groups, inputs, outputs;
  std::array<ConvolutionAxis, kAxes> axes;

  Index input_pixels() const { return batch * axes[0].inputs * axes[1].inputs * axes[2].inputs; }
  Index pixels() const { return batch * axes[0].results * axes[1].results * axes[2].results; }
  Index taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
  Index weights() const { return taps() * inputs * groups * outputs; }
  bool is_depthwise() const { return inputs == 1 && outputs == 1; }
};

/// The number of a result's pixel, or of a tap, and what it adds to that of the input's pixel.
struct LatticePoint {
  Index own, input;
  bool operator==(const LatticePoint&) const = default;
};

/// Lines of evenly spaced points.
struct PixelLattice {
  std::vector<LatticePoint> starts;
  Index length = 0;
  LatticePoint step = {};

  Index size() const { return std::ssize(starts) * length; }
  bool is_contiguous() const { return step == LatticePoint{1, 1}; }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const LatticePoint start : starts) {
      for (Index i = 0; i < length; ++i)
        visit(LatticePoint{start.own + i * step.own, start.input + i * step.input});
    }
  }
};

/// Every pixel meets every tap. There may be no taps.
struct Patch {
  PixelLattice pixels, taps;
};

/// The results in chunks of neighbouring pixels, whose patches share their input in the cache.
class PatchPlan {
 public:
  PatchPlan(const ConvolutionSizes& sizes, Index chunk_pixels);

  Index chunks() const;
  /// `patch` is only storage.
  void for_each_patch(Index chunk, Patch& patch, const std::function<void()>& visit) const;

 private:
  /// Points along one axis.
  struct Progression {
    LatticePoint first;
    Index count;
    LatticePoint step;
  };
  struct AxisPatch {
    Progression pixels, taps;
  };
  /// The batch is the first.
  struct DividedAxis {
    ConvolutionAxis sizes;
    std::vector<AxisPatch> patches;
    Index parts;
  };
  static constexpr std::size_t kRank = ConvolutionSizes::kAxes + 1;
  using Box = std::array<Progression, kRank>;

  static std::vector<AxisPatch> patches_of(const ConvolutionAxis& axis);
  static void fill(PixelLattice& lattice, const Box& box);

  std::array<DividedAxis, kRank> axes_;
};

/// Terms of a sum whose factors are evenly spaced. `left` counts elements, and `right` rows.
struct TermRun {
  Index left, right, length;
};

/// The terms of a long sum in blocks of nearly equal length, which keeps its digits.
class TermBlocks {
 public:
  /// Begins a sum of `terms`. `step` is from one term of a run to the next.
  void start(Index terms, Index longest, Index left_step, Index right_step);
  void add(TermRun run);

  /// A sum of no terms has one block, which is empty.
  Index count() const { return std::ssize(firsts_); }
  std::span<const TermRun> operator[](Index block) const;

 private:
  std::vector<TermRun> runs_;
  std::vector<std::size_t> firsts_;
  Index length_ = 0, room_ = 0, left_step_ = 0, right_step_ = 0;
};

}  // namespace systole::detail::kernels
