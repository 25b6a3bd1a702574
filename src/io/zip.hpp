// Zip files, by libzip. Its errors become ours, and it writes through an os::AtomicFile.
#pragma once

#include <memory>
#include <mutex>

#include "io/input_file.hpp"
#include "systole/detail/function_ref.hpp"

struct zip;

namespace systole::detail::io {

using ZipHandle = std::unique_ptr<::zip, void (*)(::zip*)>;

struct ZipMember {
  std::string name;
  /// What it claims to hold once it is unpacked.
  std::uint64_t bytes = 0;
  std::uint64_t index = 0;
};

/// Threads may share it, and take turns.
class ZipReader {
 public:
  /// The file must outlive this.
  explicit ZipReader(const InputFile& file);

  std::vector<ZipMember> members() const;

  /// Reading the stream's last byte checks the member's length and its CRC.
  std::unique_ptr<Stream> open(const ZipMember& member) const;

 private:
  const InputFile& file_;
  ZipHandle archive_;
  mutable std::mutex mutex_;
};

/// Writes the file atomically and uncompressed, with one member in memory at a time. `content`
/// gives the parts of member `index`, end to end. The same members always give the same bytes.
void write_zip(const std::filesystem::path& path, const std::vector<std::string>& names,
               FunctionRef<std::vector<Bytes>(std::size_t index)> content);

}  // namespace systole::detail::io
