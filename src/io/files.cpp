// Arrays and trees, to and from the named bytes that the file formats hold.
#include <fmt/format.h>

#include "array/evaluate.hpp"
#include "array/partition.hpp"
#include "array/structure.hpp"
#include "io/csv_format.hpp"
#include "io/npy_format.hpp"
#include "io/npz_format.hpp"
#include "io/safetensors_format.hpp"
#include "systole/elementwise.hpp"
#include "systole/io.hpp"

namespace systole {
namespace {

using namespace detail;
using detail::io::HostArray;

std::string under(const std::string& prefix, const std::string& path) {
  return prefix.empty() || path.empty() ? prefix + path : prefix + '.' + path;
}

bool is_under(const std::string& prefix, const std::string& name) {
  return prefix.empty() || name == prefix || name.starts_with(prefix + '.');
}

/// A stored array needs a name, and an array that is the whole tree has no path.
std::vector<std::string> stored_names(const Flat& tree, const std::string& prefix) {
  return ir::map(paths(tree), [&](const std::string& path) {
    return prefix.empty() && path.empty() && tree.leaves.size() == 1 ? "array"
                                                                     : under(prefix, path);
  });
}

detail::io::StoredValues by_name(const StaticValues& tree) {
  detail::io::StoredValues values;
  for (const std::string& name : static_paths(tree.places)) {
    if (!values.emplace(name, tree.values[values.size()]).second)
      fail("cannot save the tree: two of its static values are named {:?}", name);
  }
  return values;
}

Array to_device(const HostArray& array) { return from_bytes(array.type, array.bytes.data()); }

HostArray to_host(const Array& x) {
  HostArray array{type_of(x), detail::io::Bytes(type_of(x).bytes())};
  copy_to_host(x, array.bytes.data());
  return array;
}

}  // namespace

void detail::save_safetensors(const std::filesystem::path& path, const Flat& tree,
                              const StaticValues& values, const systole::io::Metadata& metadata) {
  require_concrete("save_safetensors", tree);
  evaluate(tree.leaves);
  std::vector<io::Entry> entries;
  for (std::string& name : stored_names(tree, ""))
    entries.push_back({std::move(name), type_of(tree.leaves[entries.size()])});
  io::write_safetensors(path, entries, metadata, by_name(values),
                        [&](std::size_t index, std::span<std::byte> bytes) {
                          copy_to_host(tree.leaves[index], bytes.data());
                        });
}

void detail::save_npz(const std::filesystem::path& path, const Flat& tree,
                      const StaticValues& values) {
  require_concrete("save_npz", tree);
  evaluate(tree.leaves);
  io::write_npz(path, stored_names(tree, ""), by_name(values),
                [&](std::size_t index) { return to_host(tree.leaves[index]); });
}

namespace io {

void save_npy(const std::filesystem::path& path, const Array& x) {
  require_concrete("save_npy", flatten(x));
  detail::io::write_npy(path, to_host(x));
}

Array load_npy(const std::filesystem::path& path) { return to_device(detail::io::read_npy(path)); }

Array load_csv(const std::filesystem::path& path, const CsvOptions& options) {
  return astype(to_device(detail::io::read_csv(path, options)), options.dtype);
}

NpzFile::NpzFile(const std::filesystem::path& path, const NpzOptions& options)
    : ArrayFile(std::make_shared<const detail::io::NpzReader>(path, options.max_bytes)) {}

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path)
    : ArrayFile(std::make_shared<const detail::io::SafetensorsReader>(path)) {}

const Metadata& SafetensorsFile::metadata() const {
  return dynamic_cast<const detail::io::SafetensorsReader&>(reader()).metadata();
}

bool SafetensorsFile::has_checksums() const {
  return dynamic_cast<const detail::io::SafetensorsReader&>(reader()).has_checksums();
}

std::vector<std::string> ArrayFile::names() const { return reader_->names(); }

std::map<std::string, Array> ArrayFile::load() const {
  const std::vector<std::string> stored = names();
  std::map<std::string, Array> arrays;
  for (std::size_t i = 0; i < stored.size(); ++i) arrays[stored[i]] = to_device(reader_->read(i));
  return arrays;
}

Arrays ArrayFile::load_leaves(const Flat& like, const std::string& prefix) const {
  const std::string& file = reader_->path().native();
  const std::vector<std::string> stored = names(), wanted = stored_names(like, prefix);
  // A lone array asks for one name, and not for those that continue it, as "x.mean" does "x".
  const bool lone = wanted == std::vector{prefix};
  std::map<std::string, std::size_t> unclaimed;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    if (lone ? stored[i] == prefix : is_under(prefix, stored[i])) unclaimed.emplace(stored[i], i);
  }

  std::vector<std::size_t> indices;
  for (const std::string& name : wanted) {
    const auto found = unclaimed.find(name);
    if (found == unclaimed.end()) fail("{} has no tensor {:?}, which the tree needs", file, name);
    if (const Array& leaf = like.leaves[indices.size()]; Access::cell(leaf)) {
      if (const ir::Type type = reader_->type(found->second); type != type_of(leaf))
        fail("{} has {:?} as {}, but the tree has it as {}", file, name, type, type_of(leaf));
    }
    indices.push_back(found->second);
    unclaimed.erase(found);
  }
  if (!unclaimed.empty()) {
    fail("{} has a tensor {} for which the tree has no field", file,
         detail::io::shown(unclaimed.begin()->first));
  }
  return ir::map(ir::sequence(0, indices.size()), [&](std::int64_t i) {
    return placed_like(to_device(reader_->read(indices[i])), like.leaves[i]);
  });
}

std::vector<ValueTexts> ArrayFile::load_values(const StaticValues& like,
                                               const std::string& prefix) const {
  if (like.values.empty()) return {};
  const std::string& file = reader_->path().native();
  detail::io::StoredValues unclaimed = reader_->values();
  std::erase_if(unclaimed, [&](const auto& value) { return !is_under(prefix, value.first); });
  // Here the file has just arrays, so the tree keeps its own. A name that it lacks has neither.
  const auto is_wanted = [&](const std::string& name) { return is_under(prefix, name); };
  if (unclaimed.empty() && std::ranges::any_of(names(), is_wanted)) return like.values;

  std::vector<ValueTexts> values;
  for (const std::string& path : static_paths(like.places)) {
    const auto found = unclaimed.extract(under(prefix, path));
    if (!found)
      fail("{} has no static value {:?}, which the tree needs", file, under(prefix, path));
    values.push_back(std::move(found.mapped()));
  }
  if (!unclaimed.empty()) {
    fail("{} has a static value {} for which the tree has no field", file,
         detail::io::shown(unclaimed.begin()->first));
  }
  return values;
}

void ArrayFile::require_restored(const StaticValues& tree, const std::vector<ValueTexts>& stored,
                                 const std::string& prefix) const {
  const auto [ours, theirs] = std::ranges::mismatch(tree.values, stored);
  if (theirs == stored.end()) return;
  fail("{} has {:?} as {}, which the tree's field cannot take", reader_->path().native(),
       under(prefix, static_paths(tree.places)[theirs - stored.begin()]),
       detail::io::shown(fmt::to_string(fmt::join(*theirs, ", "))));
}

}  // namespace io
}  // namespace systole
