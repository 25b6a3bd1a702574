#include "cpu/kernels/selection.hpp"

#include "cpu/kernels/adapted_linear.hpp"
#include "cpu/kernels/attention.hpp"
#include "cpu/kernels/batch_norm.hpp"
#include "cpu/kernels/cached_attention.hpp"
#include "cpu/kernels/cross_entropy.hpp"
#include "cpu/kernels/embedding.hpp"
#include "cpu/kernels/gelu.hpp"
#include "cpu/kernels/linalg_calls.hpp"
#include "cpu/kernels/linear.hpp"
#include "cpu/kernels/lstm.hpp"
#include "cpu/kernels/normalise.hpp"
#include "cpu/kernels/pool.hpp"
#include "cpu/kernels/registry.hpp"
#include "cpu/kernels/softmax.hpp"
#include "cpu/kernels/update_rows.hpp"
#include "pjrt/executable.hpp"
#include "primitives/ops.hpp"
#include "primitives/pool_settings.hpp"
#include "stablehlo/emit.hpp"

namespace systole::detail::cpu {
namespace {

using namespace kernels;
using Choice = std::optional<ir::Fusion>;

/// With fewer rows than this, XLA's own code is as fast, and can fuse with its neighbours.
constexpr std::int64_t kFewestRows = 128;

bool probe_adds_one(const pjrt::Client& client) {
  const ir::Type type{f32, {1}};
  const ir::Region meaning = ir::make_region(
      {type}, [](ir::Builder&, const ir::Values& v) { return ir::Values{v[0] + 1}; });
  const ir::Region probe = ir::make_region({type}, [&](ir::Builder& builder, const ir::Values& v) {
    return builder.apply({ir::Op::fused, ir::Fusion{ir::Kernel{kProbe}}, {meaning}}, v);
  });
  float value = 1;
  const pjrt::Executable program(client, pjrt::Request(client.platform(), stablehlo::emit(*probe)));
  program.run({std::make_shared<const pjrt::Buffer>(client, type, &value)})[0]->copy_to_host(
      type, &value);
  return value == 2;
}

bool register_kernels(const pjrt::Client& client) {
  if (client.platform() != pjrt::Platform::cpu) return false;
  try {
    for (const auto& [name, function] : handlers()) {
      if (!client.register_handler(name, function)) return false;
    }
    return probe_adds_one(client);
  } catch (const Error&) {
    // A plugin with another FFI version still runs the definitions; `plugin_info` tells of it.
    return false;
  }
}

/// For a forward kernel that serves with and without a gradient.
ir::Fusion paired(const ir::Kernel& forward, ir::Kernel backward, ir::Dims skippable = {}) {
  backward.settings = forward.settings;
  return {forward, ir::Adjoint{forward, std::move(backward), std::move(skippable)}};
}

Choice for_linear(std::int64_t rows, std::int64_t inputs, std::int64_t outputs) {
  if (rows < kFewestRows || std::min(inputs, outputs) < kLine) return std::nullopt;
  // The kernel packs the whole weight first. Beyond the cache, only many rows repay that.
  constexpr std::int64_t kLargeWeight = 1 << 20;
  if (inputs * outputs >= kLargeWeight && rows < 4 * kFewestRows) return std::nullopt;
  return paired({kLinear, linear_scratch(inputs, outputs)},
                {kLinearGradient, linear_gradient_scratch(inputs, outputs)}, {0, 1});
}

Choice for_adapted_linear(const ir::Types& operands, const ir::Dims& settings) {
  const DType dtype = operands[0].dtype;
  const auto is_readable = [](const ir::Type& x) {
    return x.size() > 0 && (x.dtype == f32 || x.dtype == bf16 || x.dtype == f16 || x.dtype == i8);
  };
  if ((dtype != f32 && dtype != bf16) || operands[1].dtype != f32 || operands[2].dtype != f32 ||
      !std::ranges::all_of(operands, is_readable) || std::ranges::min(operands[3].shape) < kLine)
    return std::nullopt;
  const ir::Kernel forward{.name = kAdaptedLinear, .settings = settings};
  const ir::Dims frozen = ir::sequence(3, operands.size() - 3);
  return ir::Fusion{
      forward,
      ir::Adjoint{forward, ir::Kernel{.name = kAdaptedLinearGradient, .settings = settings},
                  ir::join(ir::Dims{0}, frozen), frozen},
      /*saved=*/1};
}

Choice for_cached_attention(const ir::Type& cache, const ir::Dims& settings) {
  if ((cache.dtype != f32 && cache.dtype != bf16) || cache.shape.back() < kLine)
    return std::nullopt;
  return ir::Fusion{ir::Kernel{.name = kCachedAttention, .settings = settings, .updates = {3, 4}}};
}

Choice for_normalise(std::int64_t rows, std::int64_t features, const ir::Dims& settings) {
  if (rows < kFewestRows || features < kLine) return std::nullopt;
  return paired({.name = kNormalise, .settings = settings},
                {kNormaliseGradient, normalise_gradient_scratch(rows, features)});
}

Choice for_batch_norm(const ir::Type& x, std::int64_t epsilon) {
  if (x.size() < kFewestRows * kLine) return std::nullopt;
  const std::int64_t scratch = batch_norm_scratch(x.size() / x.shape.back(), x.shape.back());
  return paired({.name = kBatchNorm, .scratch = scratch, .settings = {epsilon, 0}},
                {kBatchNormGradient, scratch});
}

Choice for_pool(const ir::Type& x, const ir::Dims& settings) {
  const ir::PoolSettings how = ir::PoolSettings::from(settings);
  // XLA vectorises a chain along the axis too, if its windows are neighbours.
  const bool is_narrow = ir::Type{f32, ir::drop(x.shape, how.axis + 1)}.size() < 4;
  if (x.size() < kFewestRows * kFewestRows || how.results(x.shape[how.axis]) == 0 ||
      (how.stride == 1 && how.is_chain() && (how.window == 1 || is_narrow)))
    return std::nullopt;
  return paired({.name = kPool, .settings = settings}, {kPoolGradient});
}

Choice for_softmax(const ir::Type& x, const ir::Dims& settings) {
  // Each member goes to one thread, and should fit into its cache.
  constexpr std::int64_t kFewestElements = 256, kLargestMember = 1 << 18, kShortestRow = 4;
  const std::int64_t classes = x.shape[x.rank() - 2], width = x.shape.back();
  if (x.dtype == bf16 || x.size() < kFewestElements || classes * width > kLargestMember ||
      (width == 1 ? classes : width) < kShortestRow)
    return std::nullopt;
  ir::Fusion fusion = paired({.name = kSoftmax, .settings = settings}, {kSoftmaxGradient});
  fusion.takes_batches = true;
  return fusion;
}

/// How many elements the kernel may copy, where XLA would change them in place.
std::int64_t repaid_copy(ir::Change change, const ir::Type& values) {
  constexpr std::int64_t kPerSortedValue = 16, kPerIndex = 8;
  if (change == ir::Change::multiply || change == ir::Change::divide)
    return kPerSortedValue * values.size();
  // XLA copies it to f32 anyway.
  if (values.dtype == bf16 && change != ir::Change::set) return kPerSortedValue * values.size();
  const bool adds = change == ir::Change::add || change == ir::Change::subtract;
  return std::max(values.size(), adds ? 0 : kPerIndex * values.shape[0]);
}

Choice for_update(const ir::Type& x, const ir::Type& values, const ir::Dims& settings) {
  constexpr std::int64_t kFewestValues = 256;
  const auto change = static_cast<ir::Change>(settings[0]);
  if (values.size() < kFewestValues || x.size() > repaid_copy(change, values)) return std::nullopt;
  ir::Fusion fusion = paired({.name = kUpdate, .settings = settings}, {kUpdateGradient}, {1});
  if (change > ir::Change::divide) fusion.adjoint.reset();
  fusion.takes_batches = true;
  return fusion;
}

/// The backward kernel overwrites the saved gates, the fourth result, which follow the operands.
ir::Fusion for_lstm(const LstmSizes& sizes, bool looks_up, DType dtype) {
  ir::Kernel plain{looks_up ? kLookupLstm : kLstm, lstm_scratch(sizes)};
  ir::Kernel saving{looks_up ? kLookupLstmSaving : kLstmSaving, lstm_saving_scratch(sizes)};
  ir::Kernel backward{looks_up ? kLookupLstmGradient : kLstmGradient, lstm_gradient_scratch(sizes),
                      (looks_up ? 5 : 6) + 3};
  if (dtype == bf16) plain.settings = saving.settings = backward.settings = {1};
  return {plain, ir::Adjoint{saving, backward, looks_up ? ir::Dims{0} : ir::Dims{}}, /*saved=*/2};
}

Choice for_sizes(ir::Layer layer, const ir::Types& operands, const ir::Dims& settings) {
  constexpr std::int64_t kFewestQueries = 16;
  const Shape& first = operands[0].shape;
  switch (layer) {
    case ir::Layer::attention:
      if (first[1] < kFewestQueries || (settings[0] != 0 && first[1] > operands[1].shape[1])) break;
      return paired({.name = kAttention, .settings = settings}, {kAttentionGradient});
    case ir::Layer::batch_norm:
      return for_batch_norm(operands[0], settings[0]);
    case ir::Layer::cached_attention:
      return for_cached_attention(operands[3], settings);
    case ir::Layer::pool:
      return for_pool(operands[0], settings);
    case ir::Layer::softmax:
      return for_softmax(operands[0], settings);
    case ir::Layer::update:
      if (!ir::is_float(operands[0].dtype)) break;
      return for_update(operands[0], operands[2], settings);
    case ir::Layer::cross_entropy:
      if (first[0] < kFewestRows) break;
      return paired({kCrossEntropy}, {kCrossEntropyGradient}, {1});
    case ir::Layer::embedding:
      if (operands[1].size() < kFewestRows) break;
      return paired({kEmbedding}, {kEmbeddingGradient}, {1});
    case ir::Layer::gelu:
      if (operands[0].size() < kFewestRows * kFewestRows) break;
      return paired({.name = kGelu, .settings = settings}, {kGeluGradient});
    case ir::Layer::linear:
      return for_linear(first[0], first[1], operands[1].shape[1]);
    case ir::Layer::lstm:
      return for_lstm({first[0], first[1], first[2], operands[1].shape[1]}, false,
                      operands[1].dtype);
    case ir::Layer::lookup_lstm: {
      const Shape& state = operands[1].shape;
      return for_lstm({first[0] / state[0], state[0], 0, state[1]}, true, operands[1].dtype);
    }
    case ir::Layer::normalise:
      return for_normalise(first[0], first[1], settings);
    default:
      break;
  }
  return std::nullopt;
}

bool is_half(const ir::Type& type) { return type.dtype == bf16 || type.dtype == f16; }

/// Whether the work is much more than that of copying the weights to f32.
bool repays_widening(ir::Layer layer, const ir::Types& operands) {
  constexpr std::int64_t kEntriesPerIndex = 4, kFewestSamples = 32;
  const Shape& first = operands[0].shape;
  if (layer == ir::Layer::embedding) return first[0] <= kEntriesPerIndex * operands[1].size();
  if (layer == ir::Layer::lstm) return first[0] * first[1] >= kFewestSamples;
  if (layer == ir::Layer::lookup_lstm) return first[0] >= kFewestSamples;
  return layer != ir::Layer::linear;
}

}  // namespace

bool kernels_run() {
  static const bool run = register_kernels(pjrt::client());
  return run;
}

Choice kernel_for(ir::Layer layer, const ir::Types& operands, const ir::Dims& settings) {
  if (const Choice choice = layer == ir::Layer::adapted_linear
                                ? for_adapted_linear(operands, settings)
                                : factorisation_kernel(layer, operands[0], settings))
    return kernels_run() ? choice : std::nullopt;
  const bool widens = ir::widens_halves(layer);
  const auto suits = [&](const ir::Type& x) {
    const bool is_known = widens ? is_half(x) : x.dtype == f64 || x.dtype == bf16;
    const bool are_indices = x.dtype == i32 && (widens || layer == ir::Layer::update ||
                                                layer == ir::Layer::cached_attention);
    return (x.dtype == f32 || is_known || are_indices) && x.size() > 0;
  };
  if (!std::ranges::all_of(operands, suits)) return std::nullopt;
  if (widens && std::ranges::any_of(operands, is_half) && !repays_widening(layer, operands))
    return std::nullopt;
  const Choice choice = for_sizes(layer, operands, settings);
  return choice && kernels_run() ? choice : std::nullopt;
}

}  // namespace systole::detail::cpu
