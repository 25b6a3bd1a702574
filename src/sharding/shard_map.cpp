// The function of each device, and its collectives.
#include <set>

#include "array/apply.hpp"
#include "array/arguments.hpp"
#include "array/structure.hpp"
#include "array/trace.hpp"
#include "compile/backend.hpp"
#include "passes/varying.hpp"
#include "sharding/specs.hpp"
#include "systole/elementwise.hpp"

namespace systole {
namespace {

using namespace detail;

/// `partitions` has an entry for each of the parts, or one for all. `name` is that of a part.
ir::Splits resolve_parts(const ir::Mesh& mesh, const std::vector<Partition>& partitions,
                         const std::vector<Flat>& parts, std::string_view name, bool are_blocks) {
  if (partitions.size() != 1 && partitions.size() != parts.size()) {
    fail("shard_map: needs one partition for each {} or one for all; got {} for {}", name,
         partitions.size(), parts.size());
  }
  ir::Splits splits;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    splits = ir::join(std::move(splits),
                      resolve("shard_map", mesh, partitions[partitions.size() == 1 ? 0 : i],
                              fmt::format("{} {}", name, i), parts[i], are_blocks));
  }
  return splits;
}

void require_equal_copies(const Traced& traced, const ir::Blocks& blocks) {
  const ir::Mesh& mesh = blocks.mesh;
  for (const std::int64_t axis : copied_axes(mesh, {})) {
    const auto is_cut = [&](const ir::Split& split) {
      return !ir::contains(copied_axes(mesh, split), axis);
    };
    const ir::Mask varying =
        passes::varying_results(*traced.graph, ir::map(blocks.operands, is_cut), mesh, axis);
    for (std::size_t i = 0; i < varying.size(); ++i) {
      if (!varying[i] || is_cut(blocks.results[i])) continue;
      fail(
          "shard_map: {0} ({1}) may differ between the devices along `{2}`, but its partition "
          "leaves that axis out; name `{2}` there, or return a psum or an all_gather",
          describe("the result", paths(traced.result)[i]), type_of(traced.result.leaves[i]),
          mesh.names[axis]);
    }
  }
}

ir::Collective among(std::string_view operation, const MeshAxes& axes) {
  const ir::Mesh* mesh = trace_options().blocks_of;
  if (mesh == nullptr) fail("{}: it can only be called inside shard_map", operation);
  return {*mesh, resolve(operation, *mesh, axes)};
}

/// Booleans are counted, as by `sum`.
Array summable(const Array& x) { return x.dtype() == boolean ? astype(x, i32) : x; }

}  // namespace

Arrays detail::shard_map(const Flat& arguments, const Mesh& mesh, const std::vector<Partition>& in,
                         const std::vector<Partition>& out, FlatFunction f) {
  require_usable_arguments("shard_map", arguments);
  if (trace_options().blocks_of != nullptr)
    fail("shard_map: it cannot be called inside another; give the outer mesh both axes");
  const ir::Mesh grid = internal(mesh);
  const ir::Splits splits = resolve_parts(grid, in, children(arguments), "argument", false);
  ir::Types types = types_of(arguments);
  for (std::size_t i = 0; i < types.size(); ++i) types[i] = block_type(grid, splits[i], types[i]);

  const Traced traced = trace(
      "shard_map", types, f, {.backend = &compiler::on_mesh(traced_backend()), .blocks_of = &grid});
  if (ir::has_effects(*traced.graph)) {
    fail(
        "shard_map: the function prints or throws, which one device cannot do; return the values "
        "instead, and call a lifted function's flagged()");
  }
  const bool in_parts = out.size() != 1 && traced.result.structure.size() > 1;
  const ir::Blocks blocks{
      grid,
      ir::join(ir::map(traced.captured, [](const Array& x) { return ir::Split(x.ndim()); }),
               splits),
      resolve_parts(grid, out, in_parts ? children(traced.result) : std::vector{traced.result},
                    "result", true)};
  require_equal_copies(traced, blocks);
  return apply_operation("shard_map", {ir::Op::shard_map, blocks, {traced.graph}},
                         ir::join(traced.captured, arguments.leaves));
}

Array axis_index(const MeshAxes& axes) {
  return apply_operation("axis_index", {ir::Op::axis_index, among("axis_index", axes)}, {})[0];
}

std::int64_t axis_size(const MeshAxes& axes) {
  const ir::Collective exchange = among("axis_size", axes);
  return exchange.mesh.size(exchange.axes);
}

Arrays detail::psum(const Flat& tree, const MeshAxes& axes, bool mean) {
  const std::string_view name = mean ? "pmean" : "psum";
  const ir::Collective exchange = among(name, axes);
  return ir::map(tree.leaves, [&](const Array& x) {
    const Array total = apply_operation(name, {ir::Op::all_reduce, exchange}, {summable(x)})[0];
    return mean ? total / exchange.mesh.size(exchange.axes) : total;
  });
}

Array all_gather(const Array& x, const MeshAxes& axes, int axis) {
  ir::Collective exchange = among("all_gather", axes);
  exchange.axis = resolve_axis("all_gather", axis, x);
  return apply_operation("all_gather", {ir::Op::all_gather, exchange}, {x})[0];
}

Array reduce_scatter(const Array& x, const MeshAxes& axes, int axis) {
  ir::Collective exchange = among("reduce_scatter", axes);
  exchange.axis = resolve_axis("reduce_scatter", axis, x);
  if (const std::int64_t devices = axis_size(axes); x.shape(axis) % devices != 0) {
    fail("reduce_scatter: axis {} of {} does not divide over {} devices", axis, type_of(x),
         devices);
  }
  return apply_operation("reduce_scatter", {ir::Op::reduce_scatter, exchange}, {summable(x)})[0];
}

Array ppermute(const Array& x, const MeshAxes& axes,
               const std::vector<std::pair<std::int64_t, std::int64_t>>& pairs) {
  ir::Collective exchange = among("ppermute", axes);
  const std::int64_t devices = axis_size(axes);
  std::set<std::int64_t> sources, targets;
  for (const auto& [source, target] : pairs) {
    if (std::min(source, target) < 0 || std::max(source, target) >= devices)
      fail("ppermute: the places go from 0 to {}, got ({}, {})", devices - 1, source, target);
    if (!sources.insert(source).second || !targets.insert(target).second)
      fail("ppermute: a device can send once and receive once; ({}, {}) is a second", source,
           target);
    exchange.sources.push_back(source);
    exchange.targets.push_back(target);
  }
  return apply_operation("ppermute", {ir::Op::permute, exchange}, {x})[0];
}

}  // namespace systole
