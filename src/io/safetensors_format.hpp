// The safetensors container: an 8-byte length, a JSON header of that length, and the tensors'
// bytes. Systole keeps up to three entries of its own in the header's metadata: the checksums, a
// tree's static values, and the names of the c128 tensors. The format has no c128, so those are
// stored as F64 with a last axis of 2.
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
                       const Metadata& metadata, const StoredValues& values,
                       FunctionRef<void(std::size_t index, std::span<std::byte>)> fill);

/// Checks the whole header against the file's size, so that an entry's type is safe to allocate.
class SafetensorsReader final : public ArrayReader {
 public:
  explicit SafetensorsReader(const std::filesystem::path& path);

  /// Without our own entries.
  const Metadata& metadata() const { return metadata_; }
  bool has_checksums() const { return checksums_.has_value(); }

  const std::filesystem::path& path() const override { return file_.path(); }
  std::vector<std::string> names() const override;
  ir::Type type(std::size_t index) const override;
  HostArray read(std::size_t index) const override;
  StoredValues values() const override { return values_; }

 private:
  struct Tensor {
    std::string name;
    /// Of a dtype that Systole lacks, there is only the name.
    std::optional<ir::Type> type;
    std::string dtype;
    std::uint64_t offset;  // From the start of the file.
  };

  void read_header();
  void parse_header(std::string_view header);
  void take_own_metadata(bool is_checked);

  InputFile file_;
  std::vector<Tensor> tensors_;
  StoredValues values_;
  Metadata metadata_;
  std::optional<std::string> checksums_;
};

}  // namespace systole::detail::io
