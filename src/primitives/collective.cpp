// What the devices exchange inside a `shard_map`. Each is linear in the values of all the devices
// together, and is transposed as such.
#include <fmt/format.h>

#include "primitives/ops.hpp"
#include "primitives/primitive.hpp"

namespace systole::detail::ir {
namespace {

/// With it, the numbers in a group are those of devices. Equal channels do not connect operations.
constexpr std::string_view kChannel =
    "channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>";

std::string matrix(const std::vector<Dims>& rows) {
  const auto each = map(rows, [](const Dims& row) { return to_string(row); });
  return fmt::format("dense<[{}]> : tensor<{}x{}xi64>", fmt::join(each, ", "), rows.size(),
                     rows[0].size());
}

/// As StableHLO's operation `name`, which calls its axis `dimension` if it has one.
auto lower_in_groups(const char* name, const char* dimension, bool adds) {
  return [=](const LowerCall& call) {
    if (call.results[0].size() == 0) return call.zeros();
    const auto& exchange = call.operation.get<Collective>();
    std::string attributes = fmt::format("{}, replica_groups = {}, use_global_device_ids", kChannel,
                                         matrix(exchange.mesh.groups(exchange.axes)));
    if (dimension != nullptr)
      attributes += fmt::format(", {} = {} : i64", dimension, exchange.axis);
    const Type scalar{call.results[0].dtype, {}};
    std::vector<Block> blocks;
    if (adds) {
      blocks.push_back({make_region(
          {scalar, scalar}, [](Builder&, const Values& v) { return Values{v[0] + v[1]}; })});
    }
    return call.emitter.emit(name, call.operands, call.results, attributes, blocks);
  };
}

Types same_type(const ShapeCall& call) {
  call.require_arity(1);
  return call.operands;
}

auto resized(bool grows) {
  return [=](const ShapeCall& call) {
    const auto& exchange = call.operation.get<Collective>();
    const std::int64_t devices = exchange.mesh.size(exchange.axes);
    Types result = same_type(call);
    call.require(are_axes({exchange.axis}, result[0].rank()));
    std::int64_t& extent = result[0].shape[exchange.axis];
    call.require(grows || extent % devices == 0);
    extent = grows ? extent * devices : extent / devices;
    return result;
  };
}

auto transposed_by(Op op) {
  return [=](const TransposeCall& call) {
    return append({op, call.operation.attributes}, call.cotangents);
  };
}

Batch batch_along_axis(const BatchCall& call) {
  Collective exchange = call.operation.get<Collective>();
  ++exchange.axis;
  return mapped(append({call.operation.op, exchange}, call.operands)[0]);
}

}  // namespace

Primitive all_reduce_primitive() {
  return {.kind = OpKind::collective,
          .cost = kExpensive,
          .shape = same_type,
          .jvp = linear,
          .transpose = transposed_by(Op::all_reduce),
          .batch = batch_elementwise,
          .lower = lower_in_groups("stablehlo.all_reduce", nullptr, true)};
}

Primitive all_gather_primitive() {
  return {.kind = OpKind::collective,
          .cost = kExpensive,
          .shape = resized(true),
          .jvp = linear,
          .transpose = transposed_by(Op::reduce_scatter),
          .batch = batch_along_axis,
          .lower = lower_in_groups("stablehlo.all_gather", "all_gather_dim", false)};
}

Primitive reduce_scatter_primitive() {
  return {.kind = OpKind::collective,
          .cost = kExpensive,
          .shape = resized(false),
          .jvp = linear,
          .transpose = transposed_by(Op::all_gather),
          .batch = batch_along_axis,
          .lower = lower_in_groups("stablehlo.reduce_scatter", "scatter_dimension", true)};
}

Primitive permute_primitive() {
  return {
      .kind = OpKind::collective,
      .cost = kExpensive,
      .shape = same_type,
      .jvp = linear,
      .transpose =
          [](const TransposeCall& call) {
            Collective back = call.operation.get<Collective>();
            std::swap(back.sources, back.targets);
            return append({Op::permute, back}, call.cotangents);
          },
      .batch = batch_elementwise,
      .lower =
          [](const LowerCall& call) {
            const auto& exchange = call.operation.get<Collective>();
            std::vector<Dims> pairs;
            for (const Dims& group : exchange.mesh.groups(exchange.axes)) {
              for (std::size_t i = 0; i < exchange.sources.size(); ++i)
                pairs.push_back({group[exchange.sources[i]], group[exchange.targets[i]]});
            }
            if (pairs.empty() || call.results[0].size() == 0) return call.zeros();
            return call.as("stablehlo.collective_permute",
                           fmt::format("{}, source_target_pairs = {}", kChannel, matrix(pairs)));
          },
  };
}

Primitive axis_index_primitive() {
  return {
      .kind = OpKind::collective,
      .cost = kExpensive,
      .shape = [](const ShapeCall& call) -> Types {
        call.require_arity(0);
        return {{i32, {}}};
      },
      .jvp = zero_derivative,
      .transpose = not_linear,
      .batch = batch_elementwise,
      .lower =
          [](const LowerCall& call) {
            const auto& exchange = call.operation.get<Collective>();
            const Mesh& mesh = exchange.mesh;
            const Type number{u32, {}};
            const Region index = make_region({number}, [&](Builder& builder, const Values& v) {
              const Value device = convert(v[0], i32);
              Value place = zeros(builder, device.type());
              for (const std::int64_t axis : exchange.axes) {
                const auto extent = static_cast<double>(mesh.sizes[axis]);
                const auto stride = static_cast<double>(mesh.size(drop(mesh.all_axes(), axis + 1)));
                const Value steps = device / full_like(device, stride);
                const Value own = binary(Op::remainder, steps, full_like(steps, extent));
                place = extent * place + own;
              }
              return Values{place};
            });
            return call.emitter.emit(
                *index, call.emitter.emit("stablehlo.partition_id", {}, {number}, "", {}));
          },
  };
}

}  // namespace systole::detail::ir
