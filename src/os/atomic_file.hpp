#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <utility>

namespace systole::detail::os {

/// Owns a file descriptor. A negative one stands for none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// A file that appears whole or not at all. Until `commit`, an old file at the path is untouched,
/// even by a full disk or a kill. A replaced file keeps its mode, and a symbolic link stays a link.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// Appends. After a failure the file can no longer be committed.
  void write(std::span<const std::byte> bytes) { write_at(size_, bytes); }
  /// Likewise, but it may overwrite what was written before.
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes);
  std::uint64_t size() const { return size_; }

  /// Returns once the content and the name are on the disk.
  void commit();

 private:
  Descriptor take_file();
  void check(bool succeeded) const;

  std::filesystem::path path_;
  Descriptor folder_, file_;
  std::uint64_t size_ = 0;
  std::string name_;            // In `folder_`, with links followed.
  std::string temporary_name_;  // Empty while the new file has no name.
};

}  // namespace systole::detail::os
