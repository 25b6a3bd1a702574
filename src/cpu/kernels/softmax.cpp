// It takes a few members at a time through all the steps, while they are in the cache.
#include "cpu/kernels/softmax.hpp"

#include "cpu/kernels/elementary.hpp"
#include "cpu/kernels/reduce_columns.hpp"
#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/softmax.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/activation-inl.hpp"
#include "cpu/kernels/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

template <typename Vector>
HWY_INLINE Vector scaled(Vector x, Vector factor) {
  return hn::IfThenZeroElse(hn::Eq(factor, hn::Zero(hn::DFromV<Vector>())), hn::Mul(x, factor));
}

template <typename Float>
class SoftmaxBlock {
 public:
  explicit SoftmaxBlock(const SoftmaxSizes& sizes)
      : sizes_(sizes),
        lines_(sizes.batch * sizes.width),
        size_(lines_ * sizes.classes),
        spare_(thread_scratch<Float>(size_ + 2 * lines_)),
        totals_(spare_ + size_) {}

  void forward(const Float* x, Float* y) {
    const auto minus = [](auto a, auto /*same*/, auto total) HWY_ATTR { return hn::Sub(a, total); };
    reduce(Reducer::maximum, x);
    combine(x, x, spare_, minus);
    exponentiate(spare_, y);
    reduce(Reducer::sum, y);
    if (sizes_.is_logarithm) {
      elementary<Float>({Elementary::log, lines_, totals_}, totals_ + lines_, alone_);
      totals_ += lines_;
      return combine(spare_, spare_, y, minus);
    }
    combine(y, y, y, [](auto a, auto /*same*/, auto total) HWY_ATTR { return hn::Div(a, total); });
  }

  void backward(const Float* y, const Float* d_y, Float* d_x) {
    if (sizes_.is_logarithm) {
      reduce(Reducer::sum, d_y);
      exponentiate(y, spare_);
      return combine(spare_, d_y, d_x, [](auto share, auto d, auto total) HWY_ATTR {
        const auto is_unused =
            hn::Eq(hn::Add(hn::Abs(d), hn::Abs(total)), hn::Zero(hn::DFromV<decltype(d)>()));
        return hn::IfThenZeroElse(is_unused, hn::NegMulAdd(share, total, d));
      });
    }
    combine(y, d_y, spare_, [](auto a, auto d, auto /*unset*/) HWY_ATTR { return scaled(a, d); });
    reduce(Reducer::sum, spare_);
    combine(y, d_y, d_x,
            [](auto a, auto d, auto total) HWY_ATTR { return scaled(a, hn::Sub(d, total)); });
  }

 private:
  /// None is positive.
  void exponentiate(const Float* x, Float* result) {
    if constexpr (std::is_same_v<Float, float>) {
      // exp(-88) is denormal, and so is flushed to exactly 0.
      for_each_vector(size_, [=](auto tag, Index i) HWY_ATTR {
        const auto exponent = hn::Neg(at_most(tag, hn::Neg(hn::LoadU(tag, x + i)), 88));
        hn::StoreU(exp_plus(tag, exponent, 0), tag, result + i);
      });
    } else {
      elementary<Float>({Elementary::exp, size_, x}, result, alone_);
    }
  }

  void reduce(Reducer how, const Float* x) {
    const auto& [batch, classes, width, is_logarithm] = sizes_;
    if (width == 1) return reduce_rows<Float>({how, batch, classes, x}, totals_, alone_);
    reduce_columns<Float>({how, batch, classes, width, x}, totals_, alone_);
  }

  /// result = f(a, b, their total), with the widest vectors that fit into a row. A row's last
  /// vector overlaps the one before, so it is read first.
  template <Index Lanes = hn::MaxLanes(hn::ScalableTag<Float>()), typename F>
  void combine(const Float* a, const Float* b, Float* result, F f) const {
    const bool is_shared = sizes_.width == 1;
    const Index length = is_shared ? sizes_.classes : sizes_.width;
    const Index rows = is_shared ? 1 : sizes_.classes;
    if constexpr (Lanes > 1) {
      if (length < Lanes) return combine<Lanes / 2>(a, b, result, f);
    }
    const hn::CappedTag<Float, Lanes> tag;
    for (Index member = 0, first = 0; member < sizes_.batch; ++member) {
      const Float* totals = totals_ + member * sizes_.width;
      for (Index row = 0; row < rows; ++row, first += length) {
        const auto at = [&](Index i) HWY_ATTR {
          return f(hn::LoadU(tag, a + first + i), hn::LoadU(tag, b + first + i),
                   is_shared ? hn::Set(tag, *totals) : hn::LoadU(tag, totals + i));
        };
        const auto last = at(length - Lanes);
        for (Index i = 0; i + Lanes < length; i += Lanes)
          hn::StoreU(at(i), tag, result + first + i);
        hn::StoreU(last, tag, result + first + length - Lanes);
      }
    }
  }

  SoftmaxSizes sizes_;
  Index lines_, size_;
  Float *spare_, *totals_;
  Threads alone_;
};

/// Without `d_y`, it is the forward pass.
template <typename Float>
void softmax_block(const SoftmaxSizes& sizes, const Float* given, const Float* d_y, Float* result) {
  SoftmaxBlock<Float> block(sizes);
  d_y == nullptr ? block.forward(given, result) : block.backward(given, d_y, result);
}

void softmax_floats(const SoftmaxSizes& sizes, const float* given, const float* d_y,
                    float* result) {
  softmax_block(sizes, given, d_y, result);
}

void softmax_doubles(const SoftmaxSizes& sizes, const double* given, const double* d_y,
                     double* result) {
  softmax_block(sizes, given, d_y, result);
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {
namespace {

HWY_EXPORT(softmax_floats);
HWY_EXPORT(softmax_doubles);

template <typename Float>
void softmax_in_blocks(const SoftmaxSizes& sizes, const Float* given, const Float* d_y,
                       Float* result, Threads& threads) {
  constexpr Index kBlockBytes = 1 << 14, kMultiplyAdds = 12 * sizeof(Float);
  const Index each = sizes.classes * sizes.width;
  const Index members = divide_up(kBlockBytes / sizeof(Float), each);
  const Index tasks = fine_task_count(threads, kMultiplyAdds * sizes.batch * each, sizes.batch);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(sizes.batch, task, tasks);
    for (Index first = own.begin; first < own.end; first += members) {
      SoftmaxSizes block = sizes;
      block.batch = std::min(members, own.end - first);
      const Index at = first * each;
      const Float* cotangents = d_y == nullptr ? nullptr : d_y + at;
      if constexpr (std::is_same_v<Float, float>) {
        HWY_DYNAMIC_DISPATCH(softmax_floats)(block, given + at, cotangents, result + at);
      } else {
        HWY_DYNAMIC_DISPATCH(softmax_doubles)(block, given + at, cotangents, result + at);
      }
    }
  });
}

}  // namespace

template <typename Float>
void softmax(const SoftmaxSizes& sizes, const Float* x, Float* y, Threads& threads) {
  softmax_in_blocks<Float>(sizes, x, nullptr, y, threads);
}
template void softmax(const SoftmaxSizes&, const float*, float*, Threads&);
template void softmax(const SoftmaxSizes&, const double*, double*, Threads&);

template <typename Float>
void softmax_gradient(const SoftmaxSizes& sizes, const Float* y, const Float* d_y, Float* d_x,
                      Threads& threads) {
  softmax_in_blocks(sizes, y, d_y, d_x, threads);
}
template void softmax_gradient(const SoftmaxSizes&, const float*, const float*, float*, Threads&);
template void softmax_gradient(const SoftmaxSizes&, const double*, const double*, double*,
                               Threads&);

}  // namespace systole::detail::kernels
#endif
