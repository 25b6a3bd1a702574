// The loops take several short rows as one long one, a period, so that they have whole vectors for
// any number of features. Blocks of periods have sums of their own, which are added up in f64.
#include "cpu/kernels/batch_norm.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <tuple>
#include <vector>

#include "cpu/kernels/targets.hpp"

#ifndef SYSTOLE_KERNELS_BATCH_NORM_TYPES
#define SYSTOLE_KERNELS_BATCH_NORM_TYPES
namespace systole::detail::kernels {
namespace {

/// Some rows, and vectors that have an entry for each element of a period.
template <typename Element>
struct NormBlock {
  using Sum = SumOf<Element>;

  Index size, period;
  bool rectifies;
  const Element *x, *d_y;
  Element* result;
  /// y = (x - mean) scale + bias, and d_x = d_y scale + (x - mean) stretch + shift.
  const Sum *mean, *scale, *bias, *stretch, *shift;
};

/// The sums are for each element of a period.
template <typename Element>
struct NormLoops {
  void (*sum)(const NormBlock<Element>&, SumOf<Element>* sums);
  void (*sum_squares)(const NormBlock<Element>&, SumOf<Element>* sums);
  void (*normalise)(const NormBlock<Element>&);
  /// Those of d_y, and then those of d_y (x - mean).
  void (*sum_cotangents)(const NormBlock<Element>&, SumOf<Element>* sums);
  void (*pull_back)(const NormBlock<Element>&);
};

}  // namespace
}  // namespace systole::detail::kernels
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/batch_norm.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/elements-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

/// The body takes (tag, place in the block, place in the period).
template <typename Element, typename Body>
HWY_INLINE void for_each_in_block(const NormBlock<Element>& block, Body body) {
  for (Index first = 0; first < block.size; first += block.period) {
    for_each_piece<SumOf<Element>>(std::min(block.period, block.size - first),
                                   [&](auto tag, Index i) HWY_ATTR { body(tag, first + i, i); });
  }
}

template <typename Tag, typename Sum>
HWY_INLINE void add_to(Sum* sum, Tag tag, hn::Vec<Tag> term) {
  hn::StoreU(hn::Add(hn::LoadU(tag, sum), term), tag, sum);
}

template <typename Tag, typename Element>
HWY_INLINE auto centred(const NormBlock<Element>& block, Tag tag, Index at, Index i) {
  return hn::Sub(load_widened(tag, block.x + at), hn::LoadU(tag, block.mean + i));
}

template <typename Tag, typename Element>
HWY_INLINE auto normalised(const NormBlock<Element>& block, Tag tag, Index at, Index i) {
  return hn::MulAdd(centred(block, tag, at, i), hn::LoadU(tag, block.scale + i),
                    hn::LoadU(tag, block.bias + i));
}

/// That of y before `relu`. Computing y again is cheaper than reading it.
template <typename Tag, typename Element>
HWY_INLINE auto cotangent(const NormBlock<Element>& block, Tag tag, Index at, Index i) {
  const auto d_y = load_widened(tag, block.d_y + at);
  if (!block.rectifies) return d_y;
  return hn::IfThenZeroElse(hn::Le(normalised(block, tag, at, i), hn::Zero(tag)), d_y);
}

// Each loop copies the block, or it would read the pointers again after every store.

template <typename Element>
void sum_block(const NormBlock<Element>& given, SumOf<Element>* sums) {
  const NormBlock<Element> block = given;
  std::fill_n(sums, block.period, 0);
  for_each_in_block(block, [&](auto tag, Index at, Index i) HWY_ATTR {
    add_to(sums + i, tag, load_widened(tag, block.x + at));
  });
}

template <typename Element>
void sum_squares(const NormBlock<Element>& given, SumOf<Element>* sums) {
  const NormBlock<Element> block = given;
  std::fill_n(sums, block.period, 0);
  for_each_in_block(block, [&](auto tag, Index at, Index i) HWY_ATTR {
    const auto deviation = centred(block, tag, at, i);
    add_to(sums + i, tag, hn::Mul(deviation, deviation));
  });
}

template <typename Element>
void normalise_block(const NormBlock<Element>& given) {
  const NormBlock<Element> block = given;
  for_each_in_block(block, [&](auto tag, Index at, Index i) HWY_ATTR {
    auto y = normalised(block, tag, at, i);
    if (block.rectifies) y = hn::IfThenZeroElse(hn::Le(y, hn::Zero(tag)), y);
    store_rounded(y, tag, block.result + at);
  });
}

template <typename Element>
void sum_cotangents(const NormBlock<Element>& given, SumOf<Element>* sums) {
  const NormBlock<Element> block = given;
  std::fill_n(sums, 2 * block.period, 0);
  for_each_in_block(block, [&](auto tag, Index at, Index i) HWY_ATTR {
    const auto d_y = cotangent(block, tag, at, i),
               product = hn::Mul(d_y, centred(block, tag, at, i));
    add_to(sums + i, tag, d_y);
    add_to(sums + block.period + i, tag, product);
  });
}

template <typename Element>
void pull_back_block(const NormBlock<Element>& given) {
  const NormBlock<Element> block = given;
  for_each_in_block(block, [&](auto tag, Index at, Index i) HWY_ATTR {
    const auto shared = hn::MulAdd(centred(block, tag, at, i), hn::LoadU(tag, block.stretch + i),
                                   hn::LoadU(tag, block.shift + i));
    store_rounded(hn::MulAdd(cotangent(block, tag, at, i), hn::LoadU(tag, block.scale + i), shared),
                  tag, block.result + at);
  });
}

template <typename Element>
constexpr NormLoops<Element> kLoops = {sum_block<Element>, sum_squares<Element>,
                                       normalise_block<Element>, sum_cotangents<Element>,
                                       pull_back_block<Element>};

std::tuple<NormLoops<float>, NormLoops<double>, NormLoops<Bf16Bits>> norm_loops() {
  return {kLoops<float>, kLoops<double>, kLoops<Bf16Bits>};
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {
namespace {

HWY_EXPORT(norm_loops);

/// How the rows are divided.
struct NormLayout {
  NormLayout(Index rows, Index features) {
    // A short period would wait for the last one's sums to be stored.
    constexpr Index kShortest = 256, kLongest = 4096, kBlockSize = 1 << 15, kFewestPeriods = 32;
    const Index whole = std::lcm(features, kLine);
    period = whole > kLongest ? features : round_up(kShortest, whole);
    block_rows = std::max(kFewestPeriods, kBlockSize / period) * (period / features);
    blocks = divide_up(rows, block_rows);
  }

  Index period, block_rows, blocks;
};

template <typename Element>
class NormPasses {
  using Sum = SumOf<Element>;
  using Block = NormBlock<Element>;

 public:
  NormPasses(const BatchNormCall<Element>& call, const Element* d_y, Element* result,
             Threads& threads)
      : call_(call),
        layout_(call.rows, call.features),
        loops_(std::get<NormLoops<Element>>(HWY_DYNAMIC_DISPATCH(norm_loops)())),
        threads_(threads),
        d_y_(d_y),
        result_(result),
        shares_{reinterpret_cast<double*>(align_to_line(call.scratch)), 2 * call.features},
        vectors_{align_to_line(reinterpret_cast<Sum*>(shares_.row(layout_.blocks))),
                 round_up(layout_.period, kLine)} {}

  static constexpr Index kVectors = 5;

  void forward() const {
    for_each_block([&](Block block, double* sums) { take_moments(block, sums); });
    std::vector<double> means = totals(0), squares = totals(call_.features);
    for (double& mean : means) mean /= static_cast<double>(call_.rows);
    for (Index index = 0; index < layout_.blocks; ++index) {
      const auto count = static_cast<double>(rows_of(index).size());
      for (Index i = 0; i < call_.features; ++i) {
        const double offset = shares_.row(index)[i] / count - means[i];
        squares[i] += count * offset * offset;
      }
    }
    for (Index i = 0; i < call_.features; ++i) {
      call_.mean[i] = static_cast<Sum>(means[i]);
      call_.variance[i] = static_cast<Sum>(squares[i] / static_cast<double>(call_.rows));
    }
    set_normalisation();
    for_each_block([&](const Block& block, double* /*sums*/) { loops_.normalise(block); });
  }

  void backward(Sum* d_weight, Sum* d_bias) const {
    set_normalisation();
    for_each_block([&](const Block& block, double* sums) {
      Sum* own = thread_scratch<Sum>(2 * layout_.period);
      loops_.sum_cotangents(block, own);
      fold(own, sums);
      fold(own + layout_.period, sums + call_.features);
    });
    const std::vector<double> sums = totals(0), products = totals(call_.features);
    const auto rows = static_cast<double>(call_.rows);
    for (Index i = 0; i < call_.features; ++i) {
      const double factor = inverse_deviation(i), scale = factor * call_.weight[i];
      d_bias[i] = static_cast<Sum>(sums[i]);
      d_weight[i] = static_cast<Sum>(products[i] * factor);
      set(kStretch, i, -scale * (products[i] * factor) * factor / rows);
      set(kShift, i, -scale * sums[i] / rows);
    }
    for_each_block([&](const Block& block, double* /*sums*/) { loops_.pull_back(block); });
    for (Index i = 0; i < call_.features; ++i) {
      if (sums[i] == 0 && !std::isfinite(vectors_.row(kStretch)[i])) clear_if_unused(i, d_weight);
    }
  }

 private:
  enum NormVector : std::uint8_t { kMean, kScale, kBias, kStretch, kShift };

  Range rows_of(Index block) const {
    return {block * layout_.block_rows, std::min(call_.rows, (block + 1) * layout_.block_rows)};
  }

  /// `visit` also gets the block's two rows of sums.
  template <typename Visit>
  void for_each_block(Visit visit) const {
    const Index tasks =
        fine_task_count(threads_, kCostOfReading * call_.rows * call_.features, layout_.blocks);
    parallel_for(threads_, tasks, [&](Index task) {
      const Range own = share(layout_.blocks, task, tasks);
      for (Index index = own.begin; index < own.end; ++index) {
        const Index first = rows_of(index).begin * call_.features;
        visit(Block{rows_of(index).size() * call_.features, layout_.period, call_.rectifies,
                    call_.x + first, d_y_ == nullptr ? nullptr : d_y_ + first, result_ + first,
                    vectors_.row(kMean), vectors_.row(kScale), vectors_.row(kBias),
                    vectors_.row(kStretch), vectors_.row(kShift)},
              shares_.row(index));
      }
    });
  }

  /// The sums, and the squared deviations from the block's own mean, while it is in the cache.
  void take_moments(Block block, double* sums) const {
    const Index features = call_.features, rows = block.size / features;
    const Index stride = round_up(layout_.period, kLine);
    Sum* own = thread_scratch<Sum>(2 * stride);
    Sum* mean = own + stride;
    loops_.sum(block, own);
    fold(own, sums);
    for (Index i = 0; i < features; ++i)
      mean[i] = static_cast<Sum>(sums[i] / static_cast<double>(rows));
    for (Index first = features; first < layout_.period; first += features)
      std::copy_n(mean, features, mean + first);
    block.mean = mean;
    loops_.sum_squares(block, own);
    fold(own, sums + features);
  }

  /// From a period's sums to those of the features.
  void fold(const Sum* period, double* sums) const {
    std::copy_n(period, call_.features, sums);
    for (Index first = call_.features; first < layout_.period; first += call_.features) {
      for (Index i = 0; i < call_.features; ++i) sums[i] += period[first + i];
    }
  }

  std::vector<double> totals(Index first) const {
    std::vector<double> sums(call_.features);
    for (Index block = 0; block < layout_.blocks; ++block) {
      for (Index i = 0; i < call_.features; ++i) sums[i] += shares_.row(block)[first + i];
    }
    return sums;
  }

  double inverse_deviation(Index feature) const {
    return 1 / std::sqrt(
                   static_cast<double>(call_.variance[feature] + static_cast<Sum>(call_.epsilon)));
  }

  void set(NormVector vector, Index feature, double value) const {
    for (Index i = feature; i < layout_.period; i += call_.features)
      vectors_.row(vector)[i] = static_cast<Sum>(value);
  }

  void set_normalisation() const {
    for (Index i = 0; i < call_.features; ++i) {
      set(kMean, i, call_.mean[i]);
      set(kScale, i, inverse_deviation(i) * call_.weight[i]);
      set(kBias, i, call_.bias[i]);
    }
  }

  /// A feature whose cotangents are all zero has none, whatever it holds.
  void clear_if_unused(Index feature, Sum* d_weight) const {
    const Index size = call_.rows * call_.features;
    for (Index i = feature; i < size; i += call_.features) {
      if (d_y_[i] != 0) return;
    }
    for (Index i = feature; i < size; i += call_.features) result_[i] = 0;
    d_weight[feature] = 0;
  }

  const BatchNormCall<Element>& call_;
  NormLayout layout_;
  NormLoops<Element> loops_;
  Threads& threads_;
  const Element* d_y_;
  Element* result_;
  Matrix<double> shares_;  // [blocks, 2 * features]
  Matrix<Sum> vectors_;    // [kVectors, period]
};

}  // namespace

Index batch_norm_scratch(Index rows, Index features) {
  const NormLayout layout(rows, features);
  const Index doubles =
      2 * layout.blocks * features + NormPasses<double>::kVectors * round_up(layout.period, kLine);
  return 2 * kLine + 2 * doubles;
}

template <typename Element>
void batch_norm(const BatchNormCall<Element>& call, Element* y, Threads& threads) {
  NormPasses<Element>(call, nullptr, y, threads).forward();
}
template void batch_norm(const BatchNormCall<float>&, float*, Threads&);
template void batch_norm(const BatchNormCall<double>&, double*, Threads&);
template void batch_norm(const BatchNormCall<Bf16Bits>&, Bf16Bits*, Threads&);

template <typename Element>
void batch_norm_gradient(const BatchNormCall<Element>& call, const Element* d_y, Element* d_x,
                         SumOf<Element>* d_weight, SumOf<Element>* d_bias, Threads& threads) {
  NormPasses<Element>(call, d_y, d_x, threads).backward(d_weight, d_bias);
}
template void batch_norm_gradient(const BatchNormCall<float>&, const float*, float*, float*, float*,
                                  Threads&);
template void batch_norm_gradient(const BatchNormCall<double>&, const double*, double*, double*,
                                  double*, Threads&);
template void batch_norm_gradient(const BatchNormCall<Bf16Bits>&, const Bf16Bits*, Bf16Bits*,
                                  float*, float*, Threads&);

}  // namespace systole::detail::kernels
#endif
