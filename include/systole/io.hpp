// Arrays and trees in safetensors, npy and npz files, tables in CSV files, and text. An array's
// name is its leaf's path, such as "layers.0.bias". A tree's static values, such as `int epoch`,
// are stored too. A saved file appears whole or not at all; if writing fails, an older one is
// untouched.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "systole/detail/static_values.hpp"
#include "systole/tree.hpp"

namespace systole {

namespace io {
using Metadata = std::map<std::string, std::string>;
}  // namespace io

namespace detail {
namespace io {
class ArrayReader;
}  // namespace io
void save_safetensors(const std::filesystem::path& path, const Flat& tree,
                      const StaticValues& values, const systole::io::Metadata& metadata);
void save_npz(const std::filesystem::path& path, const Flat& tree, const StaticValues& values);
}  // namespace detail

namespace io {

/// An open file of named arrays. It stays the same file if the path is saved over.
class ArrayFile {
 public:
  /// In the file's order.
  std::vector<std::string> names() const;

  /// Every array, by name. One that Systole cannot take, such as F8 or strings, is an error only
  /// when it is loaded.
  std::map<std::string, Array> load() const;

  /// A tree like `like`, read from the arrays under `prefix`. The names must be the same on both
  /// sides, and so must shapes and dtypes, except where `like` has a default-constructed Array.
  /// Each array is sharded as the one in `like` is. Static values are the file's, and their names
  /// must be the same too, unless one side has none.
  template <class Tree>
  Tree load(const Tree& like, const std::string& prefix = "") const {
    const detail::Arrays leaves = load_leaves(detail::flatten(like), prefix);
    const std::vector<detail::ValueTexts> values = load_values(detail::static_values(like), prefix);
    Tree tree = detail::refill(like, leaves);
    detail::Restore restore{values.begin()};
    detail::walk(tree, restore);
    require_restored(detail::static_values(tree), values, prefix);
    return tree;
  }

 protected:
  explicit ArrayFile(std::shared_ptr<const detail::io::ArrayReader> reader)
      : reader_(std::move(reader)) {}
  const detail::io::ArrayReader& reader() const { return *reader_; }

 private:
  detail::Arrays load_leaves(const detail::Flat& like, const std::string& prefix) const;
  std::vector<detail::ValueTexts> load_values(const detail::StaticValues& like,
                                              const std::string& prefix) const;
  void require_restored(const detail::StaticValues& tree,
                        const std::vector<detail::ValueTexts>& stored,
                        const std::string& prefix) const;

  std::shared_ptr<const detail::io::ArrayReader> reader_;
};

class SafetensorsFile : public ArrayFile {
 public:
  explicit SafetensorsFile(const std::filesystem::path& path);

  /// What was given to `save_safetensors`, or what another tool stored.
  const Metadata& metadata() const;

  /// True for a file as `save_safetensors` wrote it. Its header was checked when it was opened, and
  /// each array is checked as it is loaded. False for one that another tool wrote or rewrote.
  bool has_checksums() const;
};

template <class Tree>
void save_safetensors(const std::filesystem::path& path, const Tree& tree,
                      const Metadata& metadata = {}) {
  detail::save_safetensors(path, detail::flatten(tree), detail::static_values(tree), metadata);
}

template <class Tree>
Tree load_safetensors(const std::filesystem::path& path, const Tree& like) {
  return SafetensorsFile(path).load(like);
}

inline std::map<std::string, Array> load_safetensors(const std::filesystem::path& path) {
  return SafetensorsFile(path).load();
}

/// NumPy has no bf16. It is stored as JAX stores it, with the descriptor `<V2`.
void save_npy(const std::filesystem::path& path, const Array& x);
Array load_npy(const std::filesystem::path& path);

struct TextOptions {
  /// A name that `iconv -l` lists. By default, the one that a byte-order mark names, else UTF-8.
  std::string encoding = {};
  /// The most that the file may hold, before it is converted.
  std::optional<std::uint64_t> max_bytes = std::nullopt;
};

/// A file or a pipe as UTF-8, without a byte-order mark and with its line ends unchanged. No
/// encoding is guessed: a byte that is not valid, or a NUL, is an error that says where it is.
std::string read_text(const std::filesystem::path& path, const TextOptions& options = {});

struct CsvOptions {
  /// A float or an integer dtype. An integer that it cannot hold exactly is an error.
  DType dtype = f32;
  /// By their names in the header. By default, all.
  std::vector<std::string> columns = {};
  /// Whether the first row holds names. By default it does if `columns` are given, or if it has
  /// words and no number.
  std::optional<bool> header = std::nullopt;
  /// The lines before the table, such as a title.
  std::int64_t skip_lines = 0;
  /// '.' or ','. The other then separates thousands. It is needed only if the cells leave it open.
  std::optional<char> decimal = std::nullopt;
  /// As in `TextOptions`. A code page matters only if a name in `columns` is not ASCII.
  std::string encoding = {};
};

/// A table of numbers, as [rows, columns]. An empty cell is NaN. docs/files.md lists the dialects.
Array load_csv(const std::filesystem::path& path, const CsvOptions& options = {});

struct NpzOptions {
  /// The most that the file may hold once it is decompressed. The default, a guard against zip
  /// bombs, is 1 GiB or 100 times the file's size, whichever is more.
  std::optional<std::uint64_t> max_bytes;
};

/// A file from `numpy.savez` or `savez_compressed`.
class NpzFile : public ArrayFile {
 public:
  explicit NpzFile(const std::filesystem::path& path, const NpzOptions& options = {});
};

/// Like `numpy.savez`, it does not compress.
template <class Tree>
void save_npz(const std::filesystem::path& path, const Tree& tree) {
  detail::save_npz(path, detail::flatten(tree), detail::static_values(tree));
}

template <class Tree>
Tree load_npz(const std::filesystem::path& path, const Tree& like) {
  return NpzFile(path).load(like);
}

inline std::map<std::string, Array> load_npz(const std::filesystem::path& path) {
  return NpzFile(path).load();
}

}  // namespace io
}  // namespace systole
