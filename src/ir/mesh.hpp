// Devices in a grid, and arrays that are cut into a block for each. Devices are numbered through
// the grid in row-major order.
#pragma once

#include <optional>
#include <string>

#include "ir/type.hpp"

namespace systole::detail::ir {

struct Mesh {
  std::vector<std::string> names;
  Dims sizes;

  Dims all_axes() const { return sequence(0, sizes.size()); }
  /// How many devices lie along these axes, and along all.
  std::int64_t size(const Dims& axes) const;
  std::int64_t size() const { return size(all_axes()); }
  /// A device's place among those, with the first axis counting most.
  std::int64_t index(std::int64_t device, const Dims& axes) const;
  /// Each set of devices that differ only along the axes, in the order of `index`.
  std::vector<Dims> groups(const Dims& axes) const;

  bool operator==(const Mesh&) const = default;
};

/// For each axis of an array, the axes of a mesh that it is cut along. Along the others, the
/// devices hold copies.
using Split = std::vector<Dims>;
using Splits = std::vector<Split>;

/// The axes of the mesh along which there are copies.
Dims copied_axes(const Mesh& mesh, const Split& split);

/// From an array's type to its blocks', and back.
Type block_type(const Mesh& mesh, const Split& split, Type whole);
Type whole_type(const Mesh& mesh, const Split& split, Type block);

/// Which block a device holds, counted along each axis of the array.
Dims block_index(const Mesh& mesh, const Split& split, std::int64_t device);

/// The split that gives each device the block with this index, if there is one.
std::optional<Split> split_with(const Mesh& mesh, const std::vector<Dims>& indices);

struct Placement {
  Mesh mesh;
  Split split;
  bool operator==(const Placement&) const = default;
};

/// How a program's parameters and results lie on a mesh. A result with no split is left to the
/// compiler.
struct Partitioning {
  Mesh mesh;
  Splits parameters;
  std::vector<std::optional<Split>> results;
};

/// "{data: 4, model: 2}"
std::string to_string(const Mesh& mesh);
/// "[{data}, {}]"
std::string to_string(const Mesh& mesh, const Split& split);

}  // namespace systole::detail::ir
