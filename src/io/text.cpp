#include "io/text.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <iconv.h>
#include <unistd.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "io/input_file.hpp"
#include "systole/io.hpp"

namespace systole::detail::io {
namespace {

using namespace std::string_view_literals;

/// It suits both a C++ caller and the user of a command-line program.
constexpr std::string_view kNameTheEncoding =
    "name its encoding with --encoding, or .encoding in C++ (iconv -l lists them)";

std::string marked_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32";
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff") ? "UTF-16" : "";
}

/// `before` is the UTF-8 of all that precedes `offset`.
[[noreturn]] void refuse_byte(std::string_view encoding, std::string_view bytes, std::size_t offset,
                              std::string_view before) {
  fail("it is not {} text: byte {:#04x} at offset {}, in line {}; save it as UTF-8, or {}",
       encoding, static_cast<unsigned char>(bytes[offset]), offset,
       std::ranges::count(before, '\n') + 1, kNameTheEncoding);
}

std::string convert(std::string bytes, const std::string& encoding) {
  iconv_t handle = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(handle) == -1)
    fail("the encoding {} is unknown; {}", shown(encoding), kNameTheEncoding);
  const std::unique_ptr<void, int (*)(iconv_t)> owner(handle, iconv_close);
  std::string text;
  std::array<char, 1 << 16> chunk;
  char* in = bytes.data();
  std::size_t left = bytes.size();
  // The last call, with no input, releases a character that waits for combining marks.
  for (bool is_last = false; !is_last;) {
    is_last = left == 0;
    char* out = chunk.data();
    std::size_t room = chunk.size();
    const bool failed =
        iconv(handle, is_last ? nullptr : &in, &left, &out, &room) == SIZE_MAX && errno != E2BIG;
    text.append(chunk.data(), out);
    if (failed) refuse_byte(encoding, bytes, bytes.size() - left, text);
  }
  return text;
}

/// Unlike InputFile, this takes a pipe.
std::string read_to_end(const std::filesystem::path& path, std::uint64_t max_bytes) {
  const auto require_room = [&](std::uint64_t size) {
    if (size <= max_bytes) return;
    const bool is_round = max_bytes % (1 << 20) == 0;
    fail("it is larger than {} {}; use a part of it", is_round ? max_bytes >> 20 : max_bytes,
         is_round ? "MiB" : "bytes");
  };
  const os::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail("{}", std::strerror(errno));
  std::error_code no_size;
  if (const std::uint64_t size = file_size(path, no_size); !no_size) require_room(size);
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (const ssize_t count = ::read(file.get(), chunk.data(), chunk.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0)
      fail("{}", errno == EISDIR ? "it is a folder; give a file" : std::strerror(errno));
    require_room(bytes.size() + count);
    bytes.append(chunk.data(), count);
  }
  return bytes;
}

}  // namespace

std::string as_utf8(std::string bytes, std::string encoding, InvalidUtf8 invalid) {
  if (encoding.empty()) encoding = marked_encoding(bytes);
  std::string text = encoding.empty() ? std::move(bytes) : convert(std::move(bytes), encoding);
  // UTF-16 without a mark is often valid UTF-8, with a NUL in every other byte. And iconv lets
  // numbers through that are too large to be characters.
  std::size_t fault = text.find('\0');
  if (invalid == InvalidUtf8::refuse) fault = std::min(fault, utf8::find_invalid(text));
  if (fault != std::string::npos) {
    const std::string_view before = std::string_view(text).substr(0, fault);
    if (encoding.empty()) refuse_byte("UTF-8", text, fault, before);
    fail("it is not {} text: line {} holds {}; save it as UTF-8, or {}", encoding,
         std::ranges::count(before, '\n') + 1,
         text[fault] == '\0' ? "a NUL" : "a code beyond Unicode", kNameTheEncoding);
  }
  if (text.starts_with("\ufeff")) text.erase(0, "\ufeff"sv.size());
  return text;
}

}  // namespace systole::detail::io

std::string systole::io::read_text(const std::filesystem::path& path, const TextOptions& options) {
  using namespace detail::io;
  return naming("read", path, [&] {
    return as_utf8(read_to_end(path, options.max_bytes.value_or(UINT64_MAX)), options.encoding,
                   InvalidUtf8::refuse);
  });
}
