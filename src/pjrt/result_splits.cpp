#include "pjrt/result_splits.hpp"

#include <protozero/pbf_reader.hpp>

#include "ir/fail.hpp"

namespace systole::detail::pjrt {
namespace {

using Message = protozero::pbf_reader;

/// The digits of a number, each in its own base, from the most significant on.
ir::Dims digits(std::int64_t number, const ir::Dims& bases) {
  ir::Dims out(bases.size());
  for (std::size_t i = bases.size(); i-- > 0; number /= bases[i]) out[i] = number % bases[i];
  return out;
}

/// An OpSharding: a grid of tiles, with any copies along its last axes, and the device of each.
struct Tiling {
  explicit Tiling(Message message) {
    ir::Dims extents, permutation;
    const auto append = [&](ir::Dims& list) {
      for (const std::int64_t number : message.get_packed_int64()) list.push_back(number);
    };
    while (message.next()) {
      if (message.tag() == /*tile_assignment_dimensions*/ 3) {
        append(grid);
      } else if (message.tag() == /*tile_assignment_devices*/ 4) {
        append(devices);
      } else if (message.tag() == /*tuple_shardings*/ 5) {
        parts.emplace_back(message.get_message());
      } else if (message.tag() == /*iota_reshape_dims*/ 9) {
        append(extents);
      } else if (message.tag() == /*iota_transpose_perm*/ 10) {
        append(permutation);
      } else {
        message.skip();
      }
    }
    // The short form: the devices in order, given a shape and then transposed.
    const ir::Mesh in_order{{}, extents};
    if (!extents.empty()) devices = in_order.groups(permutation)[0];
  }

  std::optional<ir::Split> split(const ir::Mesh& mesh, const ir::Type& type) const {
    if (grid.empty()) return ir::Split(type.rank());
    if (std::ssize(devices) != mesh.size() || grid.size() < type.rank()) return std::nullopt;
    std::vector<ir::Dims> indices(devices.size());
    for (std::int64_t tile = 0; tile < mesh.size(); ++tile)
      indices.at(devices[tile]) = ir::take(digits(tile, grid), type.rank());
    const auto found = split_with(mesh, indices);
    const bool is_even = found && whole_type(mesh, *found, block_type(mesh, *found, type)) == type;
    return is_even ? found : std::nullopt;
  }

  ir::Dims grid, devices;
  std::vector<Tiling> parts;
};

}  // namespace

std::vector<std::optional<ir::Split>> result_splits(std::string_view module, const ir::Mesh& mesh,
                                                    const ir::Types& results) {
  Message fields(module.data(), module.size());
  const Tiling all(fields.next(/*spmd_output_sharding*/ 12) ? fields.get_message() : Message());
  std::vector<std::optional<ir::Split>> splits;
  splits.reserve(results.size());
  for (std::size_t i = 0; i < results.size(); ++i)
    splits.push_back((all.parts.empty() ? all : all.parts.at(i)).split(mesh, results[i]));
  return splits;
}

}  // namespace systole::detail::pjrt
