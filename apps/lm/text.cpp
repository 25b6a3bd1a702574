#include "lm/text.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>

#include "systole/error.hpp"
#include "systole/io.hpp"

namespace lm {
namespace {

using systole::Error;

/// White space, the DOS end mark and escape do not count: text has those.
bool is_control(char32_t c) {
  return c < U' ' && (c < U'\t' || c > U'\r') && c != 0x1a && c != 0x1b;
}

void normalize(std::u32string& text) {
  if (text.ends_with(U'\x1a')) text.pop_back();
  std::size_t size = 0;
  char32_t previous = 0;
  for (const char32_t c : text) {
    // Files that were joined with cat have byte-order marks in the middle too.
    if (c != U'\ufeff' && (c != U'\n' || previous != U'\r')) text[size++] = c == U'\r' ? U'\n' : c;
    previous = c;
  }
  text.resize(size);
}

}  // namespace

std::u32string read_text(const std::filesystem::path& path, const std::string& encoding) {
  std::u32string text =
      utf8::utf8to32(systole::io::read_text(path, {.encoding = encoding, .max_bytes = 64 << 20}));
  if (std::ranges::count_if(text, is_control) > std::ssize(text) / 100) {
    const auto control = std::ranges::find_if(text, is_control);
    throw Error(
        fmt::format("{}: the file is binary, with {} at character {}; save it as plain text, or "
                    "name its encoding with --encoding",
                    quote(path), describe(*control), control - text.begin()));
  }
  normalize(text);
  if (text.empty()) throw Error(quote(path) + ": the file is empty");
  return text;
}

std::string to_utf8(std::u32string_view text) try {
  return utf8::utf32to8(text);
} catch (const utf8::invalid_code_point& error) {
  throw Error(fmt::format("U+{:04X} is not a Unicode character", error.code_point()));
}

std::u32string from_utf8(std::string_view utf8) {
  if (const std::size_t offset = utf8::find_invalid(utf8); offset != std::string_view::npos) {
    throw Error(fmt::format("invalid UTF-8 at byte offset {} of {:?}", offset, utf8.substr(0, 60)));
  }
  return utf8::utf8to32(utf8);
}

std::string describe(char32_t character) {
  const std::uint32_t code = character;
  if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return fmt::format("U+{:04X}", code);
  const std::string plain = to_utf8({&character, 1});
  const std::string quoted = fmt::format("{:?}", plain);
  const bool is_ascii = code >= ' ' && code <= '~';
  return fmt::format("'{}' (U+{:04X})", is_ascii ? plain : quoted.substr(1, quoted.size() - 2),
                     code);
}

std::string quote(const std::filesystem::path& path) { return fmt::format("{:?}", path.native()); }

}  // namespace lm
