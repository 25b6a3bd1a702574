// From the bytes of a text file to UTF-8.
#pragma once

#include <cstdint>
#include <string>

namespace systole::detail::io {

/// What to do with bytes that should be UTF-8 and are not.
enum class InvalidUtf8 : std::uint8_t { refuse, keep };

/// Converts from `encoding`, else from the one that a byte-order mark names, else takes the bytes
/// for UTF-8. The result has no mark and no NUL.
std::string as_utf8(std::string bytes, std::string encoding, InvalidUtf8 invalid);

}  // namespace systole::detail::io
