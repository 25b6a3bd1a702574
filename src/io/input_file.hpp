// What the readers of all formats share. Their errors say only what is wrong; `naming` adds where.
#pragma once

#include <cstdint>
#include <filesystem>
#include <new>
#include <string>
#include <string_view>

#include "io/elements.hpp"
#include "io/stored_values.hpp"
#include "os/atomic_file.hpp"

namespace systole::detail::io {

/// A string from a file, made safe for a one-line message.
std::string shown(std::string_view text);

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes bytes_of_text(std::string_view text) {
  const auto bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

/// Runs `action`, and puts the file's name in front of its errors.
template <class F>
auto naming(std::string_view verb, const std::filesystem::path& path, const F& action) try {
  return action();
} catch (const Error& error) {
  fail("cannot {} {:?}: {}", verb, path.native(), error.what());
} catch (const std::bad_alloc&) {
  fail("cannot {} {:?}: there is not enough memory for it", verb, path.native());
}

/// A regular file that stays open, so that replacing it on disk does not disturb its readers. Many
/// threads may read it at once.
class InputFile {
 public:
  /// Its errors name the file.
  explicit InputFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const { return size_; }
  int descriptor() const { return file_.get(); }

  /// Throws, before it allocates, if the file ends too soon.
  Bytes read(std::uint64_t offset, std::uint64_t count) const;

  /// For a file that is not in the expected format. If it begins like another that people give by
  /// mistake, throws with the remedy.
  void reject_other_formats() const;

 private:
  std::filesystem::path path_;
  os::Descriptor file_;
  std::uint64_t size_ = 0;
};

/// Bytes that are read once, in order.
class Stream {
 public:
  virtual ~Stream() = default;

  /// As far as is known. A compressed stream may turn out to be shorter.
  virtual std::uint64_t remaining() const = 0;

  /// `count` is at most `remaining()`. Memory is taken only for bytes that are really there.
  virtual Bytes read(std::uint64_t count) = 0;
};

/// A file of named arrays. Errors name the file.
class ArrayReader {
 public:
  virtual ~ArrayReader() = default;

  virtual const std::filesystem::path& path() const = 0;
  /// Distinct, and in the file's order.
  virtual std::vector<std::string> names() const = 0;
  virtual ir::Type type(std::size_t index) const = 0;
  virtual HostArray read(std::size_t index) const = 0;
  /// Of the tree that was saved. Another tool's file has none.
  virtual StoredValues values() const = 0;
};

}  // namespace systole::detail::io
