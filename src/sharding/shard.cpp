// Placing arrays on a mesh, and seeing where they are.
#include "array/apply.hpp"
#include "array/evaluate.hpp"
#include "array/partition.hpp"
#include "array/structure.hpp"
#include "array/trace.hpp"
#include "sharding/specs.hpp"

namespace systole {

using namespace detail;

Arrays detail::shard(const Flat& tree, const Mesh& mesh, const Partition& partition) {
  const std::string_view what = tree.structure.size() == 1 ? "the array" : "the tree";
  require_usable("shard", what, tree);
  if (trace_options().blocks_of != nullptr)
    fail("shard: inside shard_map each device has only its own blocks; call it outside");
  const ir::Mesh grid = internal(mesh);
  const ir::Splits splits = resolve("shard", grid, partition, what, tree);
  if (!is_tracing()) evaluate(tree.leaves);
  return ir::map(ir::sequence(0, splits.size()), [&](std::int64_t i) {
    const Array& leaf = tree.leaves[i];
    const ir::Placement wanted{grid, splits[i]};
    if (is_tracing())
      return apply_operation("shard", {ir::Op::shard, ir::Constraint{wanted}}, {leaf})[0];
    const ir::Placement* now = placements_of({leaf})[0];
    return now != nullptr && *now == wanted ? leaf : placed(leaf, wanted);
  });
}

Arrays detail::unshard(const Flat& tree) {
  require_concrete("unshard", tree);
  evaluate(tree.leaves);
  return ir::map(tree.leaves, [](const Array& leaf) {
    if (mesh_of(leaf) == nullptr) return leaf;
    std::vector<std::byte> bytes(type_of(leaf).bytes());
    copy_to_host(leaf, bytes.data());
    return from_bytes(type_of(leaf), bytes.data());
  });
}

std::optional<Sharding> sharding_of(const Array& x) {
  require_concrete("sharding_of", flatten(x));
  const ir::Placement* placement = placements_of({x})[0];
  if (placement == nullptr) return std::nullopt;
  const ir::Mesh& mesh = placement->mesh;
  PartitionSpec spec(placement->split.size());
  for (std::size_t i = 0; i < spec.size(); ++i)
    spec[i].names = ir::at(mesh.names, placement->split[i]);
  while (!spec.empty() && spec.back().names.empty()) spec.pop_back();
  const auto axis = [&](std::int64_t i) { return Mesh::Axis{mesh.names[i], mesh.sizes[i]}; };
  return Sharding{Mesh(ir::map(mesh.all_axes(), axis)), spec};
}

std::vector<Shard> shards(const Array& x) {
  require_concrete("shards", flatten(x));
  const auto buffer = buffers_of({x})[0];
  const pjrt::Client& client = buffer->client();
  if (buffer->spread() == nullptr)
    return {{client.own_places(std::ssize(client.all_devices()))[0], Shape(x.ndim()), x}};
  const auto& [type, placement, blocks] = *buffer->spread();
  const ir::Type block = block_type(placement.mesh, placement.split, type);
  std::vector<std::byte> bytes(block.bytes());
  std::vector<Shard> all;
  for (const std::int64_t place : client.own_places(placement.mesh.size())) {
    Shape start = block_index(placement.mesh, placement.split, place);
    for (std::size_t i = 0; i < start.size(); ++i) start[i] *= block.shape[i];
    blocks[all.size()]->copy_to_host(block, bytes.data());
    all.push_back({place, start, from_bytes(block, bytes.data())});
  }
  return all;
}

}  // namespace systole
