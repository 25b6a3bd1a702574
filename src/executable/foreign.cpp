#include "executable/foreign.hpp"

#include <utf8.h>

#include <cstring>
#include <optional>

#include "ir/fail.hpp"

namespace systole::detail {
namespace {

constexpr std::string_view kBytecodeMagic = "ML\xEFR";

/// Zero past the end.
template <class T>
T number_at(std::string_view bytes, std::uint64_t place) {
  T value = 0;
  if (place < bytes.size() && bytes.size() - place >= sizeof value)
    std::memcpy(&value, bytes.data() + place, sizeof value);
  return value;
}

/// JAX's `Exported.serialize` writes a FlatBuffer, whose root table has the module as field 13.
std::optional<std::string_view> exported_by_jax(std::string_view bytes) {
  constexpr std::uint64_t kSlot = 4 + 2 * 13;
  const std::uint64_t table = number_at<std::uint32_t>(bytes, 0);
  const std::uint64_t slots = table - number_at<std::int32_t>(bytes, table);
  if (number_at<std::uint16_t>(bytes, slots) <= kSlot) return std::nullopt;
  const std::uint64_t field = table + number_at<std::uint16_t>(bytes, slots + kSlot);
  const std::uint64_t vector = field + number_at<std::uint32_t>(bytes, field);
  const std::string_view module = bytes.substr(std::min<std::uint64_t>(vector + 4, bytes.size()),
                                               number_at<std::uint32_t>(bytes, vector));
  return module.starts_with(kBytecodeMagic) ? std::optional(module) : std::nullopt;
}

/// PowerShell saves a program's output as UTF-16.
std::string as_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return std::string(bytes.substr(3));
  const bool is_big_endian = bytes.starts_with("\xFE\xFF");
  if (!is_big_endian && !bytes.starts_with("\xFF\xFE")) return std::string(bytes);
  std::u16string units;
  for (std::size_t place = 2; place + 1 < bytes.size(); place += 2) {
    const auto unit = number_at<std::uint16_t>(bytes, place);
    units += static_cast<char16_t>(is_big_endian ? unit << 8 | unit >> 8 : unit);
  }
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::exception&) {
    fail("the text begins like UTF-16, but is not; save it as UTF-8");
  }
}

}  // namespace

std::string module_in(std::string_view bytes) {
  if (bytes.starts_with(kBytecodeMagic)) return std::string(bytes);
  if (const auto module = exported_by_jax(bytes)) return std::string(*module);
  std::string text = as_utf8(bytes);
  if (text.starts_with("HloModule"))
    fail("it is HLO, not StableHLO; in JAX, save `lower(...).as_text()` from before compiling");
  if (text.find('\0') != std::string::npos || text.find("func") == std::string::npos)
    fail("it is not StableHLO, as text or bytecode, nor an executable of Systole's");
  return text;
}

}  // namespace systole::detail
