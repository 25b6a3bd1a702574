#include <bit>
#include <numeric>

#include "array/arguments.hpp"
#include "array/fuse.hpp"
#include "nn/operands.hpp"
#include "systole/creation.hpp"
#include "systole/nn.hpp"
#include "systole/reduction.hpp"

namespace systole::nn {
namespace {

using namespace detail;

Array unit_weight(std::string_view layer, std::int64_t features, DType dtype) {
  if (features <= 0) fail("{}: needs a positive size, got {}", layer, features);
  return ones({features}, dtype);
}

/// `x` in the dtype of the statistics. Each of the vectors must have an entry for each feature.
Array checked(std::string_view layer, const Array& x, const Arrays& vectors, double epsilon) {
  require_real(layer, x.dtype());
  if (!(epsilon >= 0)) fail("{}: epsilon cannot be negative, got {}", layer, epsilon);
  for (const Array& vector : vectors) {
    if (x.ndim() == 0 || vector.shape() != Shape{x.shape(-1)})
      fail("{}: the input's last axis must match {}, got {}", layer, type_of(vector), type_of(x));
  }
  return widened(x);
}

Array in_dtype_of(const Array& y, const Array& x, const Array& weight) {
  return astype(y, ir::float_of(result_type(x.dtype(), weight.dtype())));
}

/// Along the last axis of `x`, which has been checked.
Array normalised(std::string_view layer, const Array& x, const Array& weight,
                 const std::optional<Array>& bias, double epsilon, bool is_centred) {
  const auto definition = [&](const Arrays& v) {
    const Array centred = is_centred ? v[0] - mean(v[0], -1, true) : v[0];
    const Array y = centred * rsqrt(mean(square(centred), -1, true) + epsilon) * v[1];
    return Arrays{bias ? y + v[2] : y};
  };
  const Array shift = bias ? *bias : zeros(weight.shape(), weight.dtype());
  const std::int64_t features = x.shape(-1), rows = features == 0 ? 0 : x.size() / features;
  const auto out = by_kernel(layer, ir::Layer::normalise, definition,
                             {reshape(x, {rows, features}), as_float(weight), as_float(shift)},
                             {is_centred, std::bit_cast<std::int64_t>(epsilon)});
  return out ? reshape(out->front(), x.shape()) : definition({x, weight, shift})[0];
}

/// The result, the mean and the variance. The last two have no derivative.
Arrays by_own_statistics(const BatchNorm& layer, const Array& x) {
  const auto definition = [&](const Arrays& v) {
    std::vector<int> others(x.ndim() - 1);
    std::iota(others.begin(), others.end(), 0);
    // With one `centred` for both, the backward pass has one sum fewer.
    const Array wide = widened(v[0]), average = mean(wide, others), centred = wide - average;
    const Array variance = mean(square(centred), others);
    const Array y = centred * (rsqrt(variance + layer.epsilon) * v[1]) + v[2];
    return Arrays{in_dtype_of(y, x, layer.weight), stop_gradient(average), stop_gradient(variance)};
  };
  const DType wide = result_type(x.dtype(), f32);
  const bool keeps_dtype =
      ir::float_of(result_type(x.dtype(), layer.weight.dtype())) == x.dtype() &&
      result_type(wide, layer.bias.dtype()) == wide;
  if (!keeps_dtype) return definition({x, layer.weight, layer.bias});
  return fuse("BatchNorm", ir::Layer::batch_norm, definition,
              {x, astype(layer.weight, wide), astype(layer.bias, wide)},
              {std::bit_cast<std::int64_t>(layer.epsilon)});
}

}  // namespace

LayerNorm LayerNorm::init(std::int64_t features, DType dtype) {
  return {unit_weight("LayerNorm", features, dtype), zeros({features}, dtype)};
}

Array LayerNorm::operator()(const Array& x) const {
  const Array wide = checked("LayerNorm", x, {weight, bias.value_or(weight)}, epsilon);
  return in_dtype_of(normalised("LayerNorm", wide, weight, bias, epsilon, true), x, weight);
}

RMSNorm RMSNorm::init(std::int64_t features, DType dtype) {
  return {unit_weight("RMSNorm", features, dtype)};
}

Array RMSNorm::operator()(const Array& x) const {
  const Array wide = checked("RMSNorm", x, {weight}, epsilon);
  return in_dtype_of(normalised("RMSNorm", wide, weight, {}, epsilon, false), x, weight);
}

BatchNorm BatchNorm::init(std::int64_t features, DType dtype) {
  return {unit_weight("BatchNorm", features, dtype), zeros({features}, dtype)};
}

BatchNorm::State BatchNorm::initial_state() const {
  const Array wide = widened(weight);
  return {zeros_like(wide), ones_like(wide)};
}

Array BatchNorm::evaluate(const State& state, const Array& x) const {
  const Array wide = checked("BatchNorm", x, {weight, bias, state.mean, state.variance}, epsilon);
  const Array scale = rsqrt(widened(state.variance) + epsilon) * weight;
  return in_dtype_of((wide - state.mean) * scale + bias, x, weight);
}

std::pair<BatchNorm::State, Array> BatchNorm::operator()(const State& state, const Array& x) const {
  checked("BatchNorm", x, {weight, bias, state.mean, state.variance}, epsilon);
  if (!(momentum >= 0 && momentum <= 1))
    fail("BatchNorm: the momentum must be from 0 to 1, got {}", momentum);
  if (x.size() <= x.shape(-1)) {
    fail("BatchNorm: training needs two or more values of each feature, got {}; use `evaluate`",
         type_of(x));
  }
  const Arrays own = by_own_statistics(*this, x);
  const auto blend = [&](const Array& average, const Array& sample) {
    return astype((1 - momentum) * average + momentum * sample, average.dtype());
  };
  // The running variance is the unbiased one.
  const std::int64_t count = x.size() / x.shape(-1);
  const double correction = static_cast<double>(count) / static_cast<double>(count - 1);
  return {{blend(state.mean, own[1]), blend(state.variance, correction * own[2])}, own[0]};
}

}  // namespace systole::nn
