// The safetensors container: an 8-byte length, a JSON header of that length, and the tensors'
// bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/input_file.hpp"
#include "ir/type.hpp"
#include "systole/detail/function_ref.hpp"

namespace systole::detail::io {

struct Entry {
  std::string name;
  ir::Type type;
  bool operator==(const Entry&) const = default;
};

using Metadata = std::map<std::string, std::string>;

/// Writes the file atomically, with one tensor in memory at a time. `fill` supplies the bytes of
/// `entries[index]`. It is called once for each, widest dtype first, which keeps them all aligned.
void write_safetensors(const std::filesystem::path& path, const std::vector<Entry>& entries,
                       const Metadata& metadata,
                       FunctionRef<void(std::size_t index, std::span<std::byte>)> fill);

/// Checks the whole header against the file's size, so that an entry's type is safe to allocate.
class SafetensorsReader final : public ArrayReader {
 public:
  explicit SafetensorsReader(const std::filesystem::path& path);

  /// In the order of the header, which is the order given to `write_safetensors`.
  const std::vector<Entry>& entries() const { return entries_; }
  const Metadata& metadata() const { return metadata_; }
  bool has_checksums() const { return checksums_.has_value(); }

  const std::filesystem::path& path() const override { return file_.path(); }
  std::vector<std::string> names() const override;
  ir::Type type(std::size_t index) const override { return entries_.at(index).type; }
  HostArray read(std::size_t index) const override;

 private:
  void read_header();
  void parse_header(std::string_view header);

  InputFile file_;
  std::vector<Entry> entries_;
  std::vector<std::uint64_t> offsets_;  // From the start of the file.
  Metadata metadata_;
  std::optional<std::string> checksums_;
};

}  // namespace systole::detail::io
