// The layers that are a few lines each.
#include <cmath>
#include <limits>

#include "array/arguments.hpp"
#include "array/elementwise.hpp"
#include "array/fuse.hpp"
#include "array/places.hpp"
#include "array/trace.hpp"
#include "nn/lora.hpp"
#include "nn/operands.hpp"
#include "nn/quantize.hpp"
#include "systole/creation.hpp"
#include "systole/elementwise.hpp"
#include "systole/indexing.hpp"
#include "systole/linalg.hpp"
#include "systole/manipulation.hpp"
#include "systole/nn.hpp"
#include "systole/random.hpp"

namespace systole::nn {
namespace {

using namespace detail;

/// (table, indices [count]) -> (rows [count, features])
Arrays embedding_definition(const Arrays& operands) {
  const Array known = in_range(operands[1], operands[0].shape(0));
  return {choose(expand_dims(known, -1), take_clamped(operands[0], operands[1]),
                 std::numeric_limits<double>::quiet_NaN())};
}

}  // namespace

Linear Linear::init(const Array& key, std::int64_t inputs, std::int64_t outputs, DType dtype) {
  if (inputs <= 0 || outputs <= 0)
    fail("Linear: needs positive sizes, got {} and {}", inputs, outputs);
  const double bound = 1 / std::sqrt(inputs);
  const auto [for_weight, for_bias] = random::split(key);
  return {random::uniform(for_weight, {inputs, outputs}, dtype, -bound, bound),
          random::uniform(for_bias, {outputs}, dtype, -bound, bound)};
}

Array Linear::operator()(const Array& x) const {
  if (weight.ndim() != 2 || x.ndim() == 0 || x.shape(-1) != weight.shape(0)) {
    fail("Linear: the input's last axis must match the rows of the weight {}, got {}",
         type_of(weight), type_of(x));
  }
  const std::int64_t inputs = weight.shape(0);
  const std::int64_t outputs = weight.shape(1);
  if (bias && bias->shape() != Shape{outputs}) {
    fail("Linear: the bias must match the columns of the weight {}, got {}", type_of(weight),
         type_of(*bias));
  }
  if (adapter) return adapted(*this, *adapter, x);
  const Shape leading = ir::take(x.shape(), x.shape().size() - 1);
  const std::int64_t rows = ir::Type{f32, leading}.size();
  const DType stored = scales ? scales->dtype() : weight.dtype();
  const Array shift = bias ? *bias : zeros({outputs}, stored);
  const DType dtype = ir::float_of(result_type(result_type(x.dtype(), stored), shift.dtype()));
  // A narrow weight goes to a plain product, which can read it as it is.
  if (scales || itemsize(stored) < itemsize(f32)) {
    // A CPU multiplies the scaled weight faster than it could round it.
    const DType inner =
        scales && traced_backend().is_bound_by_cache ? result_type(dtype, f32) : dtype;
    const Array y =
        matmul(astype(x, inner), astype(scales ? scaled_weight(weight, *scales) : weight, inner));
    return astype(bias ? widened(y) + *bias : y, dtype);
  }
  const Arrays operands = as_common_floats({reshape(x, {rows, inputs}), weight, shift});
  // The kernel always takes a bias.
  const auto definition = [&](const Arrays& v) {
    return Arrays{bias ? matmul(v[0], v[1]) + v[2] : matmul(v[0], v[1])};
  };
  return reshape(fuse("Linear", ir::Layer::linear, definition, operands)[0],
                 ir::join(leading, Shape{outputs}));
}

Conv Conv::init(const Array& key, std::int64_t inputs, std::int64_t outputs, const Shape& window,
                const ConvOptions& options, DType dtype) {
  const std::int64_t groups = options.groups;
  if (window.empty() || std::ranges::min(ir::join(window, Shape{inputs, outputs, groups})) <= 0) {
    fail("Conv: needs positive sizes, got {} inputs, {} outputs, {} groups and the window {}",
         inputs, outputs, groups, ir::to_string(window));
  }
  if (inputs % groups != 0 || outputs % groups != 0)
    fail("Conv: {} inputs and {} outputs do not divide into {} groups", inputs, outputs, groups);
  const Shape shape = ir::join(window, Shape{inputs / groups, outputs});
  ir::check_shape("Conv", shape);
  const double bound = 1 / std::sqrt(ir::Type{f32, shape}.size() / outputs);
  const auto [for_weight, for_bias] = random::split(key);
  return {random::uniform(for_weight, shape, dtype, -bound, bound),
          random::uniform(for_bias, {outputs}, dtype, -bound, bound), options};
}

Array Conv::operator()(const Array& x) const {
  const Array y = conv(x, weight, options);
  if (bias && bias->shape() != Shape{weight.shape(-1)}) {
    fail("Conv: the bias must match the last axis of the weight {}, got {}", type_of(weight),
         type_of(*bias));
  }
  return bias ? y + *bias : y;
}

Embedding Embedding::init(const Array& key, std::int64_t entries, std::int64_t features,
                          DType dtype) {
  if (entries <= 0 || features <= 0)
    fail("Embedding: needs positive sizes, got {} and {}", entries, features);
  return {random::normal(key, {entries, features}, dtype)};
}

Array Embedding::operator()(const Array& indices) const {
  require_integers("Embedding", "the indices", indices);
  if (weight.ndim() != 2) fail("Embedding: the weight must be a matrix, got {}", type_of(weight));
  const Lookup lookup{as_common_floats({weight})[0], as_index_list(indices)};
  const Arrays rows = fuse("Embedding", ir::Layer::embedding, &embedding_definition,
                           {lookup.table, lookup.indices});
  Array out = reshape(rows[0], ir::join(indices.shape(), Shape{weight.shape(1)}));
  if (is_tracing()) Access::cell(out)->lookup = std::make_shared<const Lookup>(lookup);
  return out;
}

Array Dropout::operator()(const Array& x, const std::optional<Array>& key) const {
  if (!(rate >= 0 && rate <= 1)) fail("Dropout: the rate must be from 0 to 1, got {}", rate);
  if (!key || rate == 0) return x;
  if (rate == 1) return zeros_like(x);
  return choose(random::bernoulli(*key, 1 - rate, x.shape()), x * (1 / (1 - rate)), 0);
}

}  // namespace systole::nn
