#include "nn/lora.hpp"

#include <bit>
#include <cmath>

#include "array/arguments.hpp"
#include "array/fuse.hpp"
#include "nn/attention.hpp"
#include "nn/operands.hpp"
#include "systole/creation.hpp"
#include "systole/linalg.hpp"
#include "systole/random.hpp"

namespace systole::detail {
namespace {

/// `weight` may have leading axes, for a stack of layers.
void require_suitable(std::string_view subject, const nn::Adapter& adapter, const Shape& weight) {
  const Array &a = adapter.a, &b = adapter.b;
  if (weight.size() >= 2 && a.ndim() >= 2 && a.shape() == with_last(weight, 1, {a.shape(-1)}) &&
      b.shape() == with_last(weight, 2, {a.shape(-1), weight.back()}))
    return;
  fail("{} must be [inputs,rank] and [rank,outputs] for the weight {}, got {} and {}", subject,
       ir::to_string(weight), type_of(a), type_of(b));
}

bool has_ending(const std::string& path, const std::string& target) {
  return path == target || path.ends_with('.' + target);
}

}  // namespace

void FindLinears::value(nn::Linear& layer) {
  const std::string& weight = paths.at(leaves);
  const std::size_t dot = weight.rfind('.');
  found.emplace_back(weight.substr(0, dot == weight.npos ? 0 : dot), &layer);
  leaves += tree::leaves(layer).size();
}

Array adapted(const nn::Linear& layer, const nn::Adapter& adapter, const Array& x) {
  require_suitable("Linear: the adapter", adapter, layer.weight.shape());
  DType dtype = result_type(x.dtype(), layer.scales.value_or(layer.weight).dtype());
  dtype = ir::float_of(layer.bias ? result_type(dtype, layer.bias->dtype()) : dtype);
  Arrays operands{astype(x, dtype), adapter.a, adapter.b, layer.weight};
  if (layer.scales) operands.push_back(*layer.scales);
  const auto definition = [&](const Arrays& v) {
    const nn::Linear plain{v[3], std::nullopt, layer.scales ? std::optional(v[4]) : std::nullopt};
    const Array low = matmul(v[0], v[1]) * adapter.scale;
    return Arrays{astype(plain(v[0]) + matmul(low, v[2]), dtype),
                  transpose(reshape(
                      low, {ir::Type{f32, with_last(x.shape(), 1, {})}.size(), low.shape(-1)}))};
  };
  const Array y = (layer.weight.dtype() == i8) == layer.scales.has_value()
                      ? fuse("Linear", ir::Layer::adapted_linear, definition, operands,
                             {std::bit_cast<std::int64_t>(adapter.scale)})[0]
                      : definition(operands)[0];
  return layer.bias ? astype(widened(y) + *layer.bias, dtype) : y;
}

nn::Adapters init_adapters(const Array& key, const LinearsByPath& layers,
                           const nn::LoraOptions& options) {
  const auto& [rank, alpha, targets] = options;
  if (rank <= 0) fail("init_adapters: needs a positive rank, got {}", rank);
  if (layers.empty())
    fail("init_adapters: the model holds no nn::Linear; only those are adapted, not bare arrays");
  for (const std::string& target : targets) {
    if (std::ranges::none_of(layers,
                             [&](const auto& at) { return has_ending(at.first, target); })) {
      fail("init_adapters: no nn::Linear has a path that ends in {:?}; the first is {:?}", target,
           layers[0].first);
    }
  }
  nn::Adapters adapters;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const auto& [path, layer] = layers[i];
    const auto names_it = std::bind_front(has_ending, path);
    if (!targets.empty() && std::ranges::none_of(targets, names_it)) continue;
    const Shape& shape = layer->weight.shape();
    if (shape.size() < 2)
      fail("init_adapters: the weight of {:?} is {}, not a matrix", path, type_of(layer->weight));
    const DType dtype = result_type(layer->scales.value_or(layer->weight).dtype(), f32);
    const double bound = 1 / std::sqrt(layer->weight.shape(-2));
    const nn::Adapter& adapter =
        adapters[path] = {random::uniform(random::fold_in(key, array(static_cast<std::int32_t>(i))),
                                          with_last(shape, 1, {rank}), dtype, -bound, bound),
                          zeros(with_last(shape, 2, {rank, shape.back()}), dtype),
                          alpha ? *alpha / static_cast<double>(rank) : 2};
    // One program for each shape compiles far sooner than one for all the layers.
    if (!is_tracing()) systole::block_until_ready(adapter);
  }
  return adapters;
}

void attach_adapters(const LinearsByPath& layers, const nn::Adapters& adapters) {
  const std::map<std::string, nn::Linear*> by_path(layers.begin(), layers.end());
  for (const auto& [path, adapter] : adapters) {
    const auto found = by_path.find(path);
    if (found == by_path.end()) fail("with_adapters: the model has no nn::Linear at {:?}", path);
    nn::Linear& layer = *found->second;
    if (layer.adapter)
      fail("with_adapters: {:?} has an adapter already; call merge_adapters first", path);
    require_suitable(fmt::format("with_adapters: {:?}", path), adapter, layer.weight.shape());
    layer.adapter = adapter;
  }
}

nn::Linear merge_adapter(const nn::Linear& layer) {
  if (!layer.adapter) return layer;
  const nn::Adapter& adapter = *layer.adapter;
  const Array weight = dequantize_layer(layer).weight;
  require_suitable("merge_adapters: an adapter", adapter, weight.shape());
  const nn::Linear merged{
      astype(widened(weight) + matmul(adapter.a, adapter.b) * adapter.scale, weight.dtype()),
      layer.bias};
  if (!is_tracing()) systole::block_until_ready(merged);
  return merged;
}

}  // namespace systole::detail
