#include "sharding/specs.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include "array/structure.hpp"
#include "compile/backend.hpp"

namespace systole {
namespace {

using namespace detail;

constexpr std::int64_t kMostDevices = 1 << 16;

bool matches(const std::string& pattern, const std::string& path) {
  return fnmatch(pattern.c_str(), path.c_str(), FNM_NOESCAPE) == 0;
}

}  // namespace

Mesh::Mesh(std::vector<Axis> axes) : axes_(std::move(axes)) {
  if (axes_.empty()) fail("Mesh: needs at least one axis");
  Axis* open = nullptr;
  std::int64_t given = 1;
  for (Axis& axis : axes_) {
    if (axis.name.empty() || std::ranges::count(axes_, axis.name, &Axis::name) > 1)
      fail("Mesh: each axis needs a name of its own, got {:?}", axis.name);
    if (axis.size == -1 && open == nullptr) {
      open = &axis;
    } else if (axis.size < 1 || axis.size > kMostDevices / given) {
      fail(
          "Mesh: the sizes must be positive, but for one -1, and make at most {} devices; `{}` has "
          "{}",
          kMostDevices, axis.name, axis.size);
    } else {
      given *= axis.size;
    }
  }
  if (open == nullptr) return;
  const std::int64_t devices = std::ssize(compiler::client().all_devices());
  if (devices % given != 0) {
    fail("Mesh: no size of `{}` uses up the {} devices, since the other axes make {}", open->name,
         devices, given);
  }
  open->size = devices / given;
}

std::int64_t Mesh::size() const { return internal(*this).size(); }

std::int64_t Mesh::size(const std::string& axis) const {
  const ir::Mesh mesh = internal(*this);
  return mesh.size(resolve("Mesh", mesh, axis));
}

Partition Partition::by_rule(Rule rule) {
  Partition partition;
  partition.rule_ = std::move(rule);
  return partition;
}

Partition Partition::by_path(std::vector<std::pair<std::string, PartitionSpec>> patterns) {
  const auto texts = ir::map(patterns, [](const auto& entry) { return entry.first; });
  Partition partition = by_rule([all = std::move(patterns)](const std::string& path, const Shape&) {
    const auto found =
        std::ranges::find_if(all, [&](const auto& entry) { return matches(entry.first, path); });
    return found == all.end() ? PartitionSpec() : found->second;
  });
  partition.patterns_ = texts;
  return partition;
}

Partition Partition::by_size(const Mesh& mesh, const MeshAxes& axes) {
  const std::int64_t devices = internal(mesh).size(resolve("by_size", internal(mesh), axes));
  return by_rule([=](const std::string&, const Shape& shape) {
    const Shape usable = ir::map(shape, [&](std::int64_t n) { return n % devices == 0 ? n : 0; });
    const auto longest = std::ranges::max_element(usable);
    if (longest == usable.end() || *longest == 0) return PartitionSpec();
    return ir::join(PartitionSpec(longest - usable.begin()), PartitionSpec(1, axes));
  });
}

std::vector<PartitionSpec> Partition::operator()(const std::vector<std::string>& paths,
                                                 const std::vector<Shape>& shapes) const {
  for (const std::string& pattern : patterns_) {
    if (std::ranges::any_of(paths, [&](const auto& path) { return matches(pattern, path); }))
      continue;
    fail("Partition: the pattern {:?} matches no array of the tree{}", pattern,
         paths.empty() ? "" : fmt::format(", whose paths are like {:?}", paths.back()));
  }
  std::vector<PartitionSpec> specs(paths.size(), spec_);
  for (std::size_t i = 0; i < paths.size() && rule_; ++i) specs[i] = rule_(paths[i], shapes.at(i));
  return specs;
}

namespace detail {

ir::Mesh internal(const Mesh& mesh) {
  return {ir::map(mesh.axes(), [](const Mesh::Axis& axis) { return axis.name; }),
          ir::map(mesh.axes(), [](const Mesh::Axis& axis) { return axis.size; })};
}

ir::Dims resolve(std::string_view operation, const ir::Mesh& mesh, const MeshAxes& axes) {
  return ir::map(axes.names, [&](const std::string& name) -> std::int64_t {
    const auto found = std::ranges::find(mesh.names, name);
    if (found == mesh.names.end())
      fail("{}: the mesh {} has no axis `{}`", operation, to_string(mesh), name);
    if (std::ranges::count(axes.names, name) > 1)
      fail("{}: the mesh's axis `{}` is named twice", operation, name);
    return found - mesh.names.begin();
  });
}

ir::Splits resolve(std::string_view operation, const ir::Mesh& mesh, const Partition& partition,
                   std::string_view what, const Flat& tree, bool are_blocks) {
  const std::vector<std::string> names = paths(tree);
  const std::vector<PartitionSpec> specs =
      partition(names, ir::map(tree.leaves, [](const Array& leaf) { return leaf.shape(); }));
  return ir::map(ir::sequence(0, specs.size()), [&](std::int64_t leaf) {
    const PartitionSpec& spec = specs[leaf];
    const ir::Type& type = type_of(tree.leaves[leaf]);
    const std::string array =
        fmt::format("{}: {} ({})", operation, describe(what, names[leaf]), type);
    if (spec.size() > type.rank())
      fail("{} has fewer axes than the {} of its partition", array, spec.size());
    MeshAxes all;
    for (const MeshAxes& axes : spec) all.names = ir::join(all.names, axes.names);
    resolve(array, mesh, all);
    ir::Split split(type.rank());
    for (std::size_t i = 0; i < spec.size(); ++i) {
      split[i] = resolve(array, mesh, spec[i]);
      std::erase_if(split[i], [&](std::int64_t axis) { return mesh.sizes[axis] == 1; });
      if (are_blocks || type.shape[i] % mesh.size(split[i]) == 0) continue;
      fail("{} has {} along axis {}, which does not divide over the {} devices along `{}`", array,
           type.shape[i], i, mesh.size(split[i]), fmt::join(spec[i].names, "` and `"));
    }
    return split;
  });
}

}  // namespace detail
}  // namespace systole
