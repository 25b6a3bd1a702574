// LoRA: fine-tuning that leaves a model's weights as they are, and trains a low-rank change to each
// of its linear layers.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "systole/nn.hpp"

namespace systole::nn {

/// By the paths of their layers, such as "blocks.0.attention.query".
using Adapters = std::map<std::string, Adapter>;

struct LoraOptions {
  std::int64_t rank = 8;
  /// An adapter's scale is alpha / rank. By default, alpha is twice the rank.
  std::optional<double> alpha = std::nullopt;
  /// The layers to adapt, each by the end of its path, such as "query" or "0.attention.query". By
  /// default, all.
  std::vector<std::string> targets = {};
};

}  // namespace systole::nn

namespace systole::detail {

using LinearsByPath = std::vector<std::pair<std::string, nn::Linear*>>;

nn::Adapters init_adapters(const Array& key, const LinearsByPath& layers,
                           const nn::LoraOptions& options);
void attach_adapters(const LinearsByPath& layers, const nn::Adapters& adapters);
nn::Linear merge_adapter(const nn::Linear& layer);

struct FindLinears {
  /// Of all the tree's leaves.
  std::vector<std::string> paths;
  std::size_t leaves = 0;
  LinearsByPath found = {};

  void leaf(const Array& /*array*/) { ++leaves; }
  void token(Token /*token*/, std::string_view /*text*/ = {}) {}
  void value(nn::Linear& layer);
};

template <class Model>
LinearsByPath linears_of(Model& model) {
  FindLinears visitor{tree::paths(model)};
  detail::walk(model, visitor);
  return std::move(visitor.found);
}

}  // namespace systole::detail

namespace systole::nn {

/// New adapters for a model's `Linear` layers, in at least f32. As in `peft`, `a` is drawn like a
/// `Linear`'s weight and `b` is zero, so they change nothing at first. Throws if a target names no
/// layer.
template <class Model>
Adapters init_adapters(const Array& key, Model model, const LoraOptions& options = {}) {
  return detail::init_adapters(key, detail::linears_of(model), options);
}

/// The model with each adapter beside its layer, which may be quantized. Call it inside the loss,
/// and differentiate by the adapters.
template <class Model>
Model with_adapters(Model model, const Adapters& adapters) {
  detail::attach_adapters(detail::linears_of(model), adapters);
  return model;
}

/// The model with its adapters added into its weights, and rounded to their dtype. A quantized
/// layer that has an adapter becomes a float one.
template <class Model>
Model merge_adapters(Model model) {
  detail::EachLinear<Linear (*)(const Linear&)> visitor{&detail::merge_adapter};
  detail::walk(model, visitor);
  return model;
}

}  // namespace systole::nn
