// The npz format: a zip file with a member "NAME.npy" for each array. The static values of a
// tree, if it has any, are one more array: their JSON as bytes, under the name `__fixed__`.
#pragma once

#include <optional>

#include "io/zip.hpp"
#include "systole/detail/function_ref.hpp"

namespace systole::detail::io {

/// Writes the file atomically, with one array in memory at a time.
void write_npz(const std::filesystem::path& path, const std::vector<std::string>& names,
               const StoredValues& values, FunctionRef<HostArray(std::size_t index)> fetch);

/// Checks the zip directory at once, and a member when it is asked for.
class NpzReader final : public ArrayReader {
 public:
  /// `max_bytes` is as in `NpzOptions`.
  explicit NpzReader(const std::filesystem::path& path,
                     std::optional<std::uint64_t> max_bytes = {});

  const std::filesystem::path& path() const override { return file_.path(); }
  std::vector<std::string> names() const override;
  ir::Type type(std::size_t index) const override;
  HostArray read(std::size_t index) const override;
  StoredValues values() const override;

 private:
  template <class Result>
  Result read_member(const ZipMember& member, Result (*parse)(Stream&)) const;

  InputFile file_;
  ZipReader zip_;
  std::vector<ZipMember> members_;
  std::optional<ZipMember> values_;
};

}  // namespace systole::detail::io
