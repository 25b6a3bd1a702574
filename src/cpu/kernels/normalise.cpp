#include "cpu/kernels/normalise.hpp"

#include <cmath>

#include "cpu/kernels/matmul.hpp"
#include "cpu/kernels/reduce_columns.hpp"
#include "cpu/kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/normalise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace systole::detail::kernels::HWY_NAMESPACE {
namespace {

/// A row, shifted and scaled.
struct Standardised {
  HWY_INLINE Standardised(const Normalise& call, Index row) : x(call.x + row * call.features) {
    const auto count = static_cast<float>(call.features);
    if (call.is_centred)
      mean = sum_over(call.features,
                      [&](auto tag, Index i) HWY_ATTR { return hn::LoadU(tag, x + i); }) /
             count;
    const float squares = sum_over(call.features, [&](auto tag, Index i) HWY_ATTR {
      const auto centred = hn::Sub(hn::LoadU(tag, x + i), hn::Set(tag, mean));
      return hn::Mul(centred, centred);
    });
    scale = 1 / std::sqrt(squares / count + call.epsilon);
  }

  template <typename Tag>
  HWY_INLINE hn::Vec<Tag> at(Tag tag, Index i) const {
    return hn::Mul(hn::Sub(hn::LoadU(tag, x + i), hn::Set(tag, mean)), hn::Set(tag, scale));
  }

  const float* x;
  float mean = 0, scale = 1;
};

void normalise_rows(const Normalise& call, Range rows, const float* bias, float* y) {
  for (Index row = rows.begin; row < rows.end; ++row) {
    const Standardised z(call, row);
    float* out = y + row * call.features;
    for_each_vector(call.features, [&](auto tag, Index i) HWY_ATTR {
      hn::StoreU(
          hn::MulAdd(z.at(tag, i), hn::LoadU(tag, call.weight + i), hn::LoadU(tag, bias + i)), tag,
          out + i);
    });
  }
}

/// `d.weight` and `d.bias` get the sums over these rows.
void pull_back_rows(const Normalise& call, Range rows, const float* d_y,
                    const NormaliseCotangents& d) {
  const Index size = call.features;
  const auto count = static_cast<float>(size);
  std::fill_n(d.weight, size, 0.0F);
  std::fill_n(d.bias, size, 0.0F);
  for (Index row = rows.begin; row < rows.end; ++row) {
    const float* in = d_y + row * size;
    float* out = d.x + row * size;
    // A zero cotangent stays zero, whatever the row holds.
    if (std::all_of(in, in + size, [](float each) { return each == 0; })) {
      std::fill_n(out, size, 0.0F);
      continue;
    }
    const Standardised z(call, row);
    const auto d_z = [&](auto tag, Index i) HWY_ATTR {
      return hn::Mul(hn::LoadU(tag, in + i), hn::LoadU(tag, call.weight + i));
    };
    const float shift = call.is_centred ? sum_over(size, d_z) / count : 0;
    const float stretch =
        sum_over(size,
                 [&](auto tag, Index i) HWY_ATTR { return hn::Mul(d_z(tag, i), z.at(tag, i)); }) /
        count;
    for_each_vector(size, [&](auto tag, Index i) HWY_ATTR {
      const auto cotangent = hn::LoadU(tag, in + i), value = z.at(tag, i);
      const auto rest =
          hn::NegMulAdd(value, hn::Set(tag, stretch), hn::Sub(d_z(tag, i), hn::Set(tag, shift)));
      hn::StoreU(hn::Mul(rest, hn::Set(tag, z.scale)), tag, out + i);
      hn::StoreU(hn::MulAdd(cotangent, value, hn::LoadU(tag, d.weight + i)), tag, d.weight + i);
      hn::StoreU(hn::Add(cotangent, hn::LoadU(tag, d.bias + i)), tag, d.bias + i);
    });
  }
}

}  // namespace
}  // namespace systole::detail::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole::detail::kernels {
namespace {

HWY_EXPORT(normalise_rows);
HWY_EXPORT(pull_back_rows);

/// Each such group has partial sums of its own, so the total does not depend on the threads.
constexpr Index kRowsInGroup = 64;

Index normalising_tasks(const Normalise& call, const Threads& threads, Index limit) {
  return fine_task_count(threads, 2 * kCostOfReading * call.rows * call.features, limit);
}

}  // namespace

void normalise(const Normalise& call, const float* bias, float* y, Threads& threads) {
  const Index tasks = normalising_tasks(call, threads, call.rows);
  parallel_for(threads, tasks, [&](Index task) {
    HWY_DYNAMIC_DISPATCH(normalise_rows)(call, share(call.rows, task, tasks), bias, y);
  });
}

Index normalise_gradient_scratch(Index rows, Index features) {
  return 2 * divide_up(rows, kRowsInGroup) * features;
}

void normalise_gradient(const Normalise& call, const float* d_y, const NormaliseCotangents& d,
                        float* scratch, Threads& threads) {
  const Index groups = divide_up(call.rows, kRowsInGroup);
  const Output d_weights = {scratch, call.features}, d_biases = d_weights.from(groups, 0);
  const Index tasks = normalising_tasks(call, threads, groups);
  parallel_for(threads, tasks, [&](Index task) {
    const Range own = share(groups, task, tasks);
    for (Index group = own.begin; group < own.end; ++group) {
      HWY_DYNAMIC_DISPATCH(pull_back_rows)(call, share(call.rows, group, groups), d_y,
                                           {d.x, d_weights.row(group), d_biases.row(group)});
    }
  });
  column_sums(d_weights, groups, d.weight, threads);
  column_sums(d_biases, groups, d.bias, threads);
}

}  // namespace systole::detail::kernels
#endif
