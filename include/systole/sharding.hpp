// Arrays and programs over many devices. Write a function as for one device, and pass it sharded
// arrays: XLA's partitioner inserts the communication. Inside `shard_map` you write it yourself.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "systole/detail/flat_call.hpp"

namespace systole {

/// The first devices of `devices()`, as a grid with named axes: `Mesh{{"data", 4}, {"model", 2}}`.
/// The devices must exist only when a program runs, so you can compile for absent hardware.
class Mesh {
 public:
  struct Axis {
    std::string name;
    /// One axis may have size -1, which stands for all the remaining devices.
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

/// Zero or more mesh axes, where several act as one: `{}`, `"data"` or `{"data", "model"}`.
struct MeshAxes {
  MeshAxes() = default;
  MeshAxes(const char* name) : names{name} {}
  MeshAxes(std::string name) : names{std::move(name)} {}
  MeshAxes(std::initializer_list<std::string> several) : names(several) {}

  std::vector<std::string> names;
  bool operator==(const MeshAxes&) const = default;
};

/// For each of an array's leading axes, the mesh axes over which it is sharded. The array is
/// replicated over the other mesh axes. `{}` replicates it on every device, `{"data"}` shards its
/// rows, and `{{}, "model"}` shards its columns.
using PartitionSpec = std::vector<MeshAxes>;

/// A `PartitionSpec` for each array of a tree: the same for all, or by a rule.
class Partition {
 public:
  /// Chooses the spec from an array's dotted path and its shape.
  using Rule = std::function<PartitionSpec(const std::string&, const Shape&)>;

  Partition() = default;
  Partition(std::initializer_list<MeshAxes> spec) : spec_(spec) {}
  Partition(PartitionSpec spec) : spec_(std::move(spec)) {}
  static Partition by_rule(Rule rule);

  /// Each array gets the spec of the first pattern that matches its whole path, where `*` matches
  /// any text. An array that matches no pattern is replicated. A pattern that matches no array is
  /// an error.
  static Partition by_path(std::vector<std::pair<std::string, PartitionSpec>> patterns);

  /// Shards each array along its longest axis whose size is divisible by that of `axes`. An array
  /// with no such axis is replicated.
  static Partition by_size(const Mesh& mesh, const MeshAxes& axes);

  /// The spec of each array of one tree.
  std::vector<PartitionSpec> operator()(const std::vector<std::string>& paths,
                                        const std::vector<Shape>& shapes) const;

 private:
  PartitionSpec spec_;
  Rule rule_;
  std::vector<std::string> patterns_;
};

struct Sharding {
  Mesh mesh;
  /// In normal form: without trailing empty entries, and without mesh axes of size 1.
  PartitionSpec spec;
  bool operator==(const Sharding&) const = default;
};

/// Returns `std::nullopt` for an array on one device.
std::optional<Sharding> sharding_of(const Array& x);

/// The part of an array that one device holds.
struct Shard {
  /// The device's index in `devices()`.
  std::int64_t device = 0;
  /// The index, in the whole array, of the shard's first element.
  Shape start;
  /// A copy of the shard, on one device.
  Array block;
};

/// The shards on this process's devices.
std::vector<Shard> shards(const Array& x);

namespace detail {
Arrays shard(const Flat& tree, const Mesh& mesh, const Partition& partition);
Arrays unshard(const Flat& tree);
Arrays shard_map(const Flat& arguments, const Mesh& mesh, const std::vector<Partition>& in,
                 const std::vector<Partition>& out, FlatFunction f);
Arrays psum(const Flat& tree, const MeshAxes& axes, bool mean);
}  // namespace detail

/// The tree, sharded over the mesh. Outside a transform the arrays move there at once, and results
/// computed from them stay on the mesh. Inside a transform it is a sharding constraint on an
/// argument, an intermediate value or a result, and on its gradient.
template <class Tree>
Tree shard(const Tree& tree, const Mesh& mesh, const Partition& partition = {}) {
  return detail::refill(tree, detail::shard(detail::flatten(tree), mesh, partition));
}

/// The tree, gathered onto this process's first device. If the mesh spans several processes, all of
/// them must call this.
template <class Tree>
Tree unshard(const Tree& tree) {
  return detail::refill(tree, detail::unshard(detail::flatten(tree)));
}

/// Runs `f` on every device, with that device's shards of the arguments, and assembles the results.
/// `in` holds a partition for each argument, and `out` one for each element of the pair or tuple
/// that `f` returns. Either may instead hold a single partition for all. Along a mesh axis that
/// `out` does not name, all devices must compute the same result.
template <class F>
auto shard_map(F f, Mesh mesh, std::vector<Partition> in, std::vector<Partition> out) {
  return [f = std::move(f), mesh = std::move(mesh), in = std::move(in),
          out = std::move(out)](const auto&... args) {
    const detail::FlatCall call(f, args...);
    return call.result(detail::shard_map(call.arguments(), mesh, in, out, call));
  };
}

// The collectives, for use inside `shard_map`. Each acts among the devices whose mesh coordinates
// differ only along `axes`. Inside `shard_map`, `grad` differentiates the sum of all the devices'
// results, with respect to this device's own copy of the argument.

/// This device's index along the mesh axes, as an i32 scalar; and the number of devices along them.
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

/// This device's shard, along `axis`, of the sum of the devices' arrays.
Array reduce_scatter(const Array& x, const MeshAxes& axes, int axis = 0);

/// Each pair is (source, destination), as indices along `axes`: the source sends its array to the
/// destination. A device to which nothing is sent gets zeros.
Array ppermute(const Array& x, const MeshAxes& axes,
               const std::vector<std::pair<std::int64_t, std::int64_t>>& pairs);

}  // namespace systole
