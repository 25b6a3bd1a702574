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

/// A stored array needs a name, and an array that is the whole tree has no path.
std::vector<std::string> stored_names(const Flat& tree, const std::string& prefix) {
  return ir::map(paths(tree), [&](const std::string& path) -> std::string {
    if (prefix.empty()) return path.empty() && tree.leaves.size() == 1 ? "array" : path;
    return path.empty() ? prefix : prefix + '.' + path;
  });
}

Array to_device(const HostArray& array) { return from_bytes(array.type, array.bytes.data()); }

HostArray to_host(const Array& x) {
  HostArray array{type_of(x), detail::io::Bytes(type_of(x).bytes())};
  copy_to_host(x, array.bytes.data());
  return array;
}

}  // namespace

void detail::save_safetensors(const std::filesystem::path& path, const Flat& tree,
                              const systole::io::Metadata& metadata) {
  require_concrete("save_safetensors", tree);
  evaluate(tree.leaves);
  std::vector<io::Entry> entries;
  for (std::string& name : stored_names(tree, ""))
    entries.push_back({std::move(name), type_of(tree.leaves[entries.size()])});
  io::write_safetensors(path, entries, metadata,
                        [&](std::size_t index, std::span<std::byte> bytes) {
                          copy_to_host(tree.leaves[index], bytes.data());
                        });
}

void detail::save_npz(const std::filesystem::path& path, const Flat& tree) {
  require_concrete("save_npz", tree);
  evaluate(tree.leaves);
  io::write_npz(path, stored_names(tree, ""),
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
    if (prefix.empty() || stored[i] == prefix || (!lone && stored[i].starts_with(prefix + '.')))
      unclaimed.emplace(stored[i], i);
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

}  // namespace io
}  // namespace systole
