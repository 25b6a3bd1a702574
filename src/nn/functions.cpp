// Activations and losses.
#include <limits>
#include <numbers>

#include "array/apply.hpp"
#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "array/fuse.hpp"
#include "nn/operands.hpp"
#include "systole/creation.hpp"
#include "systole/custom.hpp"
#include "systole/elementwise.hpp"
#include "systole/manipulation.hpp"
#include "systole/nn.hpp"
#include "systole/reduction.hpp"

namespace systole::nn {
namespace {

using namespace detail;

/// With its greatest entry at zero, so that nothing overflows and large logits keep their digits.
Array lowered(std::string_view operation, const Array& x, int axis) {
  resolve_axis(operation, axis, x);
  require_real(operation, x.dtype());
  const Array real = as_float(x);
  return x.size() == 0 ? real : real - max(stop_gradient(real), axis, true);
}

Array softmax_definition(std::string_view name, const Array& x, int axis, bool is_logarithm) {
  const Array shifted = lowered(name, x, axis), weights = exp(shifted);
  const Array total = sum(weights, axis, true);
  return is_logarithm ? shifted - log(total) : weights / total;
}

/// The softmax or its logarithm, in at least f32.
Array normalised_along(std::string_view name, const Array& x, int axis, bool is_logarithm) {
  const std::int64_t along = resolve_axis(name, axis, x);
  const DType dtype = ir::float_of(require_real(name, x.dtype()));
  const Array wide = astype(x, accumulator(dtype));
  const auto definition = [&](const Arrays& v) {
    return Arrays{softmax_definition(name, v[0], -2, is_logarithm)};
  };
  // Merging axes would lose their sharding, so the kernel gets only one of the last two.
  const Array matrices = along + 1 == x.ndim() ? expand_dims(wide, -1) : wide;
  const auto out = along + 2 == matrices.ndim()
                       ? by_kernel(name, ir::Layer::softmax, definition, {matrices}, {is_logarithm})
                       : std::nullopt;
  return astype(
      out ? reshape(out->front(), x.shape()) : softmax_definition(name, wide, axis, is_logarithm),
      dtype);
}

/// (logits [rows, classes], labels [rows]) -> (losses [rows])
Arrays cross_entropy_definition(const Arrays& operands) {
  const Array shifted = lowered("cross_entropy", operands[0], -1);
  const Array& labels = operands[1];
  // A mask, because its gradient fuses with the softmax's, and a gather's would be a scatter.
  const Array is_label = expand_dims(labels, -1) == arange(shifted.shape(-1));
  const Array is_known = in_range(labels, shifted.shape(-1));
  const Array totals = sum(exp(shifted), -1);
  // The derivative of a selection has exact zeros, which the whole network's backward pass would
  // track. Those of these slopes are not exact, like the kernel's.
  const Array slopes =
      choose(expand_dims(is_known, -1),
             exp(shifted) / expand_dims(totals, -1) - astype(is_label, shifted.dtype()), 0);
  using X = const Array&;
  const auto losses = [&](X own, X own_totals, X /*slopes*/) {
    return choose(is_known, log(own_totals) - sum(choose(is_label, own, 0), -1),
                  std::numeric_limits<double>::quiet_NaN());
  };
  const auto tangent = [](X, X, X own_slopes, X /*losses*/, X change, X, X) {
    return sum(own_slopes * change, -1);
  };
  return {systole::custom_jvp(losses, tangent)(shifted, totals, slopes)};
}

}  // namespace

// In this form the slope at zero is zero, and NaN stays NaN.
Array relu(const Array& x) { return choose(x <= 0, 0, x); }

Array sigmoid(const Array& x) {
  return apply("sigmoid", {as_float(x)},
               [](const ir::Values& v) { return ir::unary(ir::Op::logistic, v[0]); });
}

Array softplus(const Array& x) { return logaddexp(x, 0); }
Array log_sigmoid(const Array& x) { return -softplus(-as_float(x)); }
Array silu(const Array& x) { return x * sigmoid(x); }
Array leaky_relu(const Array& x, double slope) { return choose(x >= 0, x, slope * x); }

Array elu(const Array& x, double alpha) {
  return choose(x > 0, x, alpha * expm1(choose(x > 0, 0, x)));
}

Array gelu(const Array& x, bool approximate) {
  const auto definition = [&](const Arrays& v) -> Arrays {
    if (!approximate) return {0.5 * v[0] * erfc(v[0] * (-1 / std::numbers::sqrt2))};
    constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return {0.5 * v[0] * (1 + tanh(kScale * (v[0] + 0.044715 * pow(v[0], 3))))};
  };
  const Arrays operands{as_float(x)};
  if (const auto out = by_kernel("gelu", ir::Layer::gelu, definition, operands, {approximate}))
    return out->front();
  // XLA would store a second array as wide as `x` for the backward pass.
  return (traced_backend().is_bound_by_cache ? definition(operands)
                                             : systole::checkpoint(definition)(operands))[0];
}

Array one_hot(const Array& labels, std::int64_t classes, DType dtype) {
  require_integers("one_hot", "the labels", labels);
  ir::check_shape("one_hot", {classes});
  return astype(expand_dims(labels, -1) == arange(classes), dtype);
}

Array softmax(const Array& x, int axis) { return normalised_along("softmax", x, axis, false); }

Array log_softmax(const Array& x, int axis) {
  return normalised_along("log_softmax", x, axis, true);
}

Array cross_entropy(const Array& logits, const Array& labels, std::optional<std::int64_t> ignored) {
  require_integers("cross_entropy", "the labels", labels);
  if (logits.ndim() == 0 || ir::take(logits.shape(), logits.shape().size() - 1) != labels.shape()) {
    fail(
        "cross_entropy: the logits need the labels' shape and a last axis of classes, got {} and "
        "{}",
        type_of(logits), type_of(labels));
  }
  const Array rows = reshape(as_float(logits), {labels.size(), logits.shape(-1)});
  const auto losses_for = [&](const Array& indices) {
    return fuse("cross_entropy", ir::Layer::cross_entropy, &cross_entropy_definition,
                {rows, indices})[0];
  };
  if (!ignored) return reshape(losses_for(as_index_list(labels)), labels.shape());
  // A label that is out of range has no gradient, whatever its logits hold.
  const Array is_ignored = astype(ravel(labels), i64) == *ignored;
  return reshape(choose(is_ignored, 0, losses_for(choose(is_ignored, -1, as_index_list(labels)))),
                 labels.shape());
}

}  // namespace systole::nn
