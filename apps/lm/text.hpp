#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace lm {

/// The characters of a text file or pipe of at most 64 MiB, with LF line ends and no byte-order
/// mark. `encoding` is an iconv name; by default it is that of the byte-order mark, or else UTF-8.
std::u32string read_text(const std::filesystem::path& path, const std::string& encoding = "");

std::string to_utf8(std::u32string_view text);

/// Throws if `utf8` is invalid.
std::u32string from_utf8(std::string_view utf8);

/// "'é' (U+00E9)". A character that cannot be shown is escaped.
std::string describe(char32_t character);

/// The path in double quotes, escaped so that an error that holds it stays on one line.
std::string quote(const std::filesystem::path& path);

}  // namespace lm
