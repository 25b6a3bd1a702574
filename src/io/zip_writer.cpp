// libzip reads each member from a "source", which is a function that answers its commands, and
// writes the archive to another. Its own source for a path neither syncs nor survives a kill.
#include <zip.h>

#include <deque>
#include <exception>
#include <functional>

#include "io/zip.hpp"

namespace systole::detail::io {
namespace {

using Answer = std::function<zip_int64_t(zip_source_cmd_t command, std::span<std::byte> data)>;

/// Makes sources. An exception cannot pass through libzip, so it is kept until `check`.
class Sources {
 public:
  explicit Sources(std::filesystem::path path) : path_(std::move(path)) {}

  zip_source_t* make(zip_int64_t commands, Answer answer) {
    sources_.push_back(Source{commands, std::move(answer), &thrown_});
    zip_source_t* source = zip_source_function_create(call, &sources_.back(), nullptr);
    if (source == nullptr) throw std::bad_alloc();
    return source;
  }

  void check(bool succeeded, zip_t* archive) const {
    if (thrown_) std::rethrow_exception(thrown_);
    if (!succeeded) fail("cannot write {:?}: {}", path_.native(), zip_strerror(archive));
  }

 private:
  struct Source {
    zip_int64_t commands;
    Answer answer;
    std::exception_ptr* thrown;
  };

  static zip_int64_t call(void* state, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    const Source& source = *static_cast<const Source*>(state);
    try {
      if (command == ZIP_SOURCE_SUPPORTS) return source.commands;
      return source.answer(command, {static_cast<std::byte*>(data), size});
    } catch (...) {
      if (!*source.thrown) *source.thrown = std::current_exception();
      return -1;
    }
  }

  std::filesystem::path path_;
  std::deque<Source> sources_;
  std::exception_ptr thrown_;
};

/// libzip writes 8 KiB at a time, so that is gathered into fewer system calls.
Answer writing_to(os::AtomicFile& file) {
  return [&file, start = zip_int64_t{0}, pending = Bytes()](
             zip_source_cmd_t command, std::span<std::byte> data) mutable -> zip_int64_t {
    if (command != ZIP_SOURCE_WRITE || pending.size() >= 1 << 19) {
      file.write_at(start, pending);
      start += std::ssize(pending);
      pending.clear();
    }
    switch (command) {
      case ZIP_SOURCE_WRITE:
        pending.insert(pending.end(), data.begin(), data.end());
        return std::ssize(data);
      case ZIP_SOURCE_SEEK_WRITE:
        start =
            zip_source_seek_compute_offset(start, file.size(), data.data(), data.size(), nullptr);
        return start < 0 ? -1 : 0;
      case ZIP_SOURCE_TELL_WRITE:
        return start;
      default:
        return 0;
    }
  };
}

/// Holds the content only from the command to open until the one to close.
Answer reading_from(std::function<std::vector<Bytes>()> content) {
  return [content = std::move(content), parts = std::vector<Bytes>(), done = std::size_t{0}](
             zip_source_cmd_t command, std::span<std::byte> data) mutable -> zip_int64_t {
    if (command == ZIP_SOURCE_OPEN) parts = content();
    if (command == ZIP_SOURCE_CLOSE) parts.clear();
    if (command != ZIP_SOURCE_READ) return 0;
    for (; !parts.empty() && done == parts[0].size(); done = 0) parts.erase(parts.begin());
    if (parts.empty()) return 0;
    const std::size_t count = std::min(data.size(), parts[0].size() - done);
    std::copy_n(&parts[0][std::exchange(done, done + count)], count, data.data());
    return static_cast<zip_int64_t>(count);
  };
}

}  // namespace

void write_zip(const std::filesystem::path& path, const std::vector<std::string>& names,
               FunctionRef<std::vector<Bytes>(std::size_t index)> content) {
  // 1 January 1980, the earliest that the format can say, and a regular file with rw-r--r--.
  constexpr zip_uint16_t kDate = 0x21;
  constexpr zip_uint32_t kAttributes = 0100644U << 16;
  os::AtomicFile file(path);
  Sources sources(path);
  ZipHandle archive(
      zip_open_from_source(sources.make(ZIP_SOURCE_SUPPORTS_WRITABLE, writing_to(file)),
                           ZIP_TRUNCATE, nullptr),
      zip_discard);
  if (!archive) throw std::bad_alloc();
  zip_t* const handle = archive.get();
  for (std::size_t i = 0; i < names.size(); ++i) {
    zip_source_t* member =
        sources.make(ZIP_SOURCE_SUPPORTS_READABLE, reading_from([&, i] { return content(i); }));
    const bool is_added = zip_file_add(handle, names[i].c_str(), member, ZIP_FL_ENC_UTF_8) >= 0;
    if (!is_added) zip_source_free(member);
    sources.check(
        is_added && zip_set_file_compression(handle, i, ZIP_CM_STORE, 0) == 0 &&
            zip_file_set_dostime(handle, i, 0, kDate, 0) == 0 &&
            zip_file_set_external_attributes(handle, i, 0, ZIP_OPSYS_UNIX, kAttributes) == 0,
        handle);
  }
  // It writes everything now, and frees the archive if it succeeds.
  const bool is_written = zip_close(handle) == 0;
  if (is_written) std::ignore = archive.release();
  sources.check(is_written, handle);
  // libzip writes nothing for an archive without members, which is an end record of zeros.
  constexpr std::array<char, 22> kEmptyArchive{'P', 'K', 5, 6};
  if (names.empty()) file.write(std::as_bytes(std::span(kEmptyArchive)));
  file.commit();
}

}  // namespace systole::detail::io
