#include "nn/quantize.hpp"

#include "array/apply.hpp"
#include "array/elementwise.hpp"
#include "nn/operands.hpp"
#include "systole/creation.hpp"
#include "systole/indexing.hpp"
#include "systole/reduction.hpp"
#include "systole/sharding.hpp"
#include "systole/vmap.hpp"

namespace systole::detail {
namespace {

std::int64_t parts_of(std::int64_t size, std::int64_t part) { return (size - 1) / part + 1; }

/// [groups, outputs] -> [inputs, outputs]. `coded_source` knows this form.
Array for_each_input(const Array& scales, std::int64_t inputs) {
  const std::int64_t groups = scales.shape(0), outputs = scales.shape(1);
  const std::int64_t group = parts_of(inputs, groups);
  return apply("Linear", {scales}, [&](const ir::Values& v) {
    const ir::Value rows = ir::reshape(ir::broadcast(v[0], {groups, group, outputs}, {0, 2}),
                                       {groups * group, outputs});
    return groups * group == inputs ? rows : ir::slice_axis(rows, 0, 0, inputs);
  });
}

/// Also for a stack of layers.
Array float_weight(const Array& weight, const Array& scales) {
  if (weight.ndim() > 2 && scales.ndim() > 2) return systole::vmap(&float_weight)(weight, scales);
  // A scale that was rounded up may take the largest weight beyond its dtype.
  const double limit = finfo(scales.dtype()).max;
  return astype(clip(scaled_weight(weight, scales), -limit, limit), scales.dtype());
}

std::pair<Array, Array> codes_and_scales(const Array& weight, std::int64_t group_size) {
  constexpr int kLargest = 127;
  const Shape stack = ir::take(weight.shape(), weight.ndim() - 2);
  const std::int64_t inputs = weight.shape(-2), outputs = weight.shape(-1);
  const std::int64_t groups = parts_of(inputs, group_size), group = parts_of(inputs, groups);
  const Array filler = zeros(ir::join(stack, Shape{groups * group - inputs, outputs}));
  const Array wide = widened(weight);
  const Array grouped = reshape(filler.size() == 0 ? wide : concat({wide, filler}, -2),
                                ir::join(stack, Shape{groups, group, outputs}));
  const Array largest = max(abs(grouped), -2, true);
  const Array nearest = astype(largest / kLargest, weight.dtype());
  // A scale that is subnormal in f16 may have been rounded far down.
  const Array scales = choose(widened(nearest) * (kLargest + 0.5) < largest,
                              nextafter(nearest, ones_like(nearest)), nearest);
  const Array steps = round(grouped / widened(scales));
  const Array codes = astype(choose(isfinite(steps), clip(steps, -kLargest, kLargest), 0), i8);
  const Array rows = reshape(codes, ir::join(stack, Shape{groups * group, outputs}));
  return {slice_in_dim(rows, 0, inputs, -2), squeeze(scales, -2)};
}

/// The work takes several f32 copies, so a large weight is done some columns at a time.
std::pair<Array, Array> codes_in_slabs(const Array& weight, std::int64_t group_size) {
  constexpr std::int64_t kSlab = 1 << 21;
  const std::int64_t outputs = weight.shape(-1);
  const std::int64_t width = parts_of(outputs, parts_of(weight.size(), kSlab));
  if (width == outputs || is_tracing() || sharding_of(weight))
    return codes_and_scales(weight, group_size);
  Arrays codes, scales;
  for (std::int64_t first = 0; first < outputs; first += width) {
    // The start is an argument, so that the slabs share a program.
    std::vector<Operand> starts(weight.ndim() - 1, 0);
    starts.emplace_back(array(first));
    const Array columns = dynamic_slice(
        weight, starts, with_last(weight.shape(), 1, {std::min(width, outputs - first)}));
    const std::pair<Array, Array> slab = codes_and_scales(columns, group_size);
    systole::block_until_ready(slab);
    codes.push_back(slab.first);
    scales.push_back(slab.second);
  }
  return {concat(codes, -1), concat(scales, -1)};
}

}  // namespace

Array scaled_weight(const Array& weight, const Array& scales) {
  const auto suits = [&] {
    const std::int64_t inputs = weight.shape(0), groups = scales.shape(0);
    return scales.shape(1) == weight.shape(1) && groups > 0 && inputs > 0 &&
           parts_of(inputs, parts_of(inputs, groups)) == groups;
  };
  if (weight.dtype() != i8 || !ir::is_float(scales.dtype()) || weight.ndim() != 2 ||
      scales.ndim() != 2 || !suits()) {
    fail(
        "Linear: a quantized layer needs an i8 weight [inputs,outputs] and float scales "
        "[groups,outputs], got {} and {}; make it with nn::quantize",
        type_of(weight), type_of(scales));
  }
  const Array factors = widened(scales);
  return astype(weight, factors.dtype()) * for_each_input(factors, weight.shape(0));
}

nn::Linear quantize_layer(const nn::Linear& layer, std::int64_t group_size) {
  if (group_size <= 0) fail("quantize: needs a positive group size, got {}", group_size);
  if (layer.scales) return layer;
  const Array& weight = layer.weight;
  if (weight.ndim() < 2 || weight.size() == 0 || !ir::is_float(weight.dtype())) {
    fail("quantize: a Linear's weight must be floats [inputs,outputs] and not empty, got {}",
         type_of(weight));
  }
  const auto [codes, scales] = codes_in_slabs(stop_gradient(weight), group_size);
  const nn::Linear quantized{codes, layer.bias, scales, layer.adapter};
  // Otherwise the layer would keep the float weight alive until its first use.
  if (!is_tracing()) systole::block_until_ready(quantized);
  return quantized;
}

nn::Linear dequantize_layer(const nn::Linear& layer) {
  if (!layer.scales) return layer;
  return {float_weight(layer.weight, *layer.scales), layer.bias, std::nullopt, layer.adapter};
}

void require_linear_layers(std::int64_t count) {
  if (count == 0)
    fail("quantize: the model holds no nn::Linear; only those are quantized, not bare arrays");
}

}  // namespace systole::detail
