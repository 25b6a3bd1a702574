#include "ir/mesh.hpp"

#include <fmt/format.h>

#include <map>

namespace systole::detail::ir {

std::int64_t Mesh::size(const Dims& axes) const { return Type{f32, at(sizes, axes)}.size(); }

std::int64_t Mesh::index(std::int64_t device, const Dims& axes) const {
  std::int64_t place = 0;
  for (const std::int64_t axis : axes)
    place = place * sizes[axis] + device / size(drop(all_axes(), axis + 1)) % sizes[axis];
  return place;
}

std::vector<Dims> Mesh::groups(const Dims& axes) const {
  const Dims others = other_axes(sizes.size(), axes);
  std::vector<Dims> all(size(others), Dims(size(axes)));
  for (std::int64_t device = 0; device < size(); ++device)
    all[index(device, others)][index(device, axes)] = device;
  return all;
}

Dims copied_axes(const Mesh& mesh, const Split& split) {
  Dims axes = mesh.all_axes();
  std::erase_if(axes, [&](std::int64_t axis) {
    return mesh.sizes[axis] == 1 ||
           std::ranges::any_of(split, [&](const Dims& used) { return contains(used, axis); });
  });
  return axes;
}

Type block_type(const Mesh& mesh, const Split& split, Type whole) {
  for (std::size_t i = 0; i < whole.rank(); ++i) whole.shape[i] /= mesh.size(split.at(i));
  return whole;
}

Type whole_type(const Mesh& mesh, const Split& split, Type block) {
  for (std::size_t i = 0; i < block.rank(); ++i) block.shape[i] *= mesh.size(split.at(i));
  return block;
}

Dims block_index(const Mesh& mesh, const Split& split, std::int64_t device) {
  return map(split, [&](const Dims& axes) { return mesh.index(device, axes); });
}

// One step from the first device along an axis of the mesh shows what it cuts, and how coarsely.
std::optional<Split> split_with(const Mesh& mesh, const std::vector<Dims>& indices) {
  Split split(indices[0].size());
  for (std::size_t i = 0; i < split.size(); ++i) {
    std::map<std::int64_t, std::int64_t, std::greater<>> by_stride;
    for (const std::int64_t axis : mesh.all_axes()) {
      if (mesh.sizes[axis] == 1) continue;
      const std::int64_t stride = indices[mesh.size(drop(mesh.all_axes(), axis + 1))][i];
      if (stride != 0) by_stride[stride] = axis;
    }
    for (const auto& [stride, axis] : by_stride) split[i].push_back(axis);
  }
  for (std::int64_t device = 0; device < mesh.size(); ++device) {
    if (block_index(mesh, split, device) != indices[device]) return std::nullopt;
  }
  return split;
}

std::string to_string(const Mesh& mesh) {
  const auto axes = map(mesh.all_axes(), [&](std::int64_t axis) {
    return fmt::format("{}: {}", mesh.names[axis], mesh.sizes[axis]);
  });
  return fmt::format("{{{}}}", fmt::join(axes, ", "));
}

std::string to_string(const Mesh& mesh, const Split& split) {
  const auto each = map(split, [&](const Dims& axes) {
    return fmt::format("{{{}}}", fmt::join(at(mesh.names, axes), ", "));
  });
  return fmt::format("[{}]", fmt::join(each, ", "));
}

}  // namespace systole::detail::ir
