// Arrays and programs over many devices. A function over sharded arrays is written as for one
// device, and XLA's partitioner adds the communication. In `shard_map` that is done by hand.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "systole/detail/flat_call.hpp"

namespace systole {

/// The first devices of `devices()`, as a grid with named axes: `Mesh{{"data", 4}, {"model", 2}}`.
/// They need only be there when a program runs, so it can be compiled for absent hardware.
class Mesh {
 public:
  struct Axis {
    std::string name;
    /// One axis may have -1, for as many as use up the devices.
    std::int64_t size = -1;
    bool operator==(const Axis&) const = default;
  };

  explicit Mesh(std::vector<Axis> axes);
  Mesh(std::initializer_list<Axis> axes) : Mesh(std::vector<Axis>(axes)) {}

  const std::vector<Axis>& axes() const { return axes_; }
  /// How many devices there are, and how many along an axis.
  std::int64_t size() const;
  std::int64_t size(const std::string& axis) const;

  bool operator==(const Mesh&) const = default;

 private:
  std::vector<Axis> axes_;
};

/// No axis of a mesh, one, or several that act as one: `{}`, `"data"` or `{"data", "model"}`.
struct MeshAxes {
  MeshAxes() = default;
  MeshAxes(const char* name) : names{name} {}
  MeshAxes(std::string name) : names{std::move(name)} {}
  MeshAxes(std::initializer_list<std::string> several) : names(several) {}

  std::vector<std::string> names;
  bool operator==(const MeshAxes&) const = default;
};

/// What each of an array's leading axes is cut along. Along a mesh's other axes there are copies.
/// `{}` copies the array to every device, `{"data"}` cuts its rows, and `{{}, "model"}` its
/// columns.
using PartitionSpec = std::vector<MeshAxes>;

/// A `PartitionSpec` for each array of a tree: the same for all, or by a rule.
class Partition {
 public:
  /// From an array's dotted path and its shape.
  using Rule = std::function<PartitionSpec(const std::string&, const Shape&)>;

  Partition() = default;
  Partition(std::initializer_list<MeshAxes> spec) : spec_(spec) {}
  Partition(PartitionSpec spec) : spec_(std::move(spec)) {}
  static Partition by_rule(Rule rule);

  /// The spec of the first pattern that matches the whole path, in which `*` is any text. An array
  /// that matches none is copied. A pattern that matches no array is an error.
  static Partition by_path(std::vector<std::pair<std::string, PartitionSpec>> patterns);

  /// Cuts each array along the longest of its axes that divides. One that has none is copied.
  static Partition by_size(const Mesh& mesh, const MeshAxes& axes);

  /// For the arrays of one tree.
  std::vector<PartitionSpec> operator()(const std::vector<std::string>& paths,
                                        const std::vector<Shape>& shapes) const;

 private:
  PartitionSpec spec_;
  Rule rule_;
  std::vector<std::string> patterns_;
};

struct Sharding {
  Mesh mesh;
  /// It has no empty entry at its end, and no axis of size 1.
  PartitionSpec spec;
  bool operator==(const Sharding&) const = default;
};

/// Nothing for an array on one device.
std::optional<Sharding> sharding_of(const Array& x);

/// What one device holds of an array.
struct Shard {
  /// Its place in `devices()`.
  std::int64_t device = 0;
  /// The index of the block's first element.
  Shape start;
  /// A copy, on one device.
  Array block;
};

/// Those on this process's devices.
std::vector<Shard> shards(const Array& x);

namespace detail {
Arrays shard(const Flat& tree, const Mesh& mesh, const Partition& partition);
Arrays unshard(const Flat& tree);
Arrays shard_map(const Flat& arguments, const Mesh& mesh, const std::vector<Partition>& in,
                 const std::vector<Partition>& out, FlatFunction f);
Arrays psum(const Flat& tree, const MeshAxes& axes, bool mean);
}  // namespace detail

/// The tree, laid out on the mesh. Outside a transform the arrays move there at once, and what is
/// computed from them stays on the mesh. Inside, it fixes the layout of an argument, an
/// intermediate value or a result, and of its gradient.
template <class Tree>
Tree shard(const Tree& tree, const Mesh& mesh, const Partition& partition = {}) {
  return detail::refill(tree, detail::shard(detail::flatten(tree), mesh, partition));
}

/// The tree, whole, on this process's first device. If the mesh spans processes, all must call it.
template <class Tree>
Tree unshard(const Tree& tree) {
  return detail::refill(tree, detail::unshard(detail::flatten(tree)));
}

/// Runs `f` on every device, with that device's blocks of the arguments, and puts its results
/// together. `in` has an entry for each argument, and `out` for each part of a pair or tuple; or
/// either has one for all. Along an axis that `out` leaves out, the results must be the same.
template <class F>
auto shard_map(F f, Mesh mesh, std::vector<Partition> in, std::vector<Partition> out) {
  return [f = std::move(f), mesh = std::move(mesh), in = std::move(in),
          out = std::move(out)](const auto&... args) {
    const detail::FlatCall call(f, args...);
    return call.result(detail::shard_map(call.arguments(), mesh, in, out, call));
  };
}

// The rest is for use inside `shard_map`. Each works among the devices that differ only along
// `axes`. A gradient that is taken in there is that of the sum of all the devices' results, by this
// device's own value.

/// This device's place along the axes, an i32 scalar; and their size.
Array axis_index(const MeshAxes& axes);
std::int64_t axis_size(const MeshAxes& axes);

template <class Tree>
Tree psum(const Tree& tree, const MeshAxes& axes) {
  return detail::refill(tree, detail::psum(detail::flatten(tree), axes, false));
}

template <class Tree>
Tree pmean(const Tree& tree, const MeshAxes& axes) {
  return detail::refill(tree, detail::psum(detail::flatten(tree), axes, true));
}

/// The devices' arrays, concatenated along `axis`.
Array all_gather(const Array& x, const MeshAxes& axes, int axis = 0);

/// This device's part, along `axis`, of the sum of their arrays.
Array reduce_scatter(const Array& x, const MeshAxes& axes, int axis = 0);

/// For each pair, the device at the first place sends its array to the one at the second. A device
/// to which nothing is sent gets zeros.
Array ppermute(const Array& x, const MeshAxes& axes,
               const std::vector<std::pair<std::int64_t, std::int64_t>>& pairs);

}  // namespace systole
