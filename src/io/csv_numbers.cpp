#include "io/csv_numbers.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "io/input_file.hpp"

namespace systole::detail::io {
namespace {

constexpr std::string_view kNameTheMark = "set `decimal` to the decimal mark, '.' or ','";

template <class T>
std::optional<T> parsed(std::string_view text) {
  T value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}

bool is_digit(char each) { return each >= '0' && each <= '9'; }
bool is_mark(char each) { return each == '.' || each == ','; }

/// Whether the text is like -12,345,678, but not 0,234 or 1234,567.
bool is_in_groups(std::string_view text, char mark) {
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text.size() < 5 || text.size() % 4 == 0 || text[0] == '0') return false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if ((text.size() - i) % 4 == 0 ? text[i] != mark : !is_digit(text[i])) return false;
  }
  return true;
}

/// Puts the cell into `plain` with its sign as `from_chars` wants it, and without the spaces or
/// apostrophes that separate thousands in some countries. Returns whether it dropped any of those.
bool copy_plainly(std::string_view cell, std::string& plain) {
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  plain = cell;
  if (std::ranges::all_of(cell, [](unsigned char each) { return each > '\'' && each < 0x80; }))
    return false;
  if (plain.starts_with("\u2212")) plain.replace(0, 3, "-");
  for (const std::string_view mark : {"'", "\u2019", "\u00a0", "\u202f"}) {
    for (std::size_t at = plain.rfind(mark); at != std::string::npos; at = plain.rfind(mark, at))
      plain.replace(at, mark.size(), " ");
  }
  const std::string_view whole = std::string_view(plain).substr(0, plain.find_first_of(".,"));
  const bool is_grouped = plain.rfind(' ') < whole.size() && is_in_groups(whole, ' ');
  if (is_grouped) std::erase(plain, ' ');
  return is_grouped;
}

/// Drops the thousands separators, and makes the decimal mark a point.
std::optional<double> parsed_with(char decimal, std::string& plain) {
  const char thousands = decimal == '.' ? ',' : '.';
  if (const std::size_t last = plain.rfind(thousands); last != std::string::npos) {
    const std::string_view whole = std::string_view(plain).substr(0, plain.find(decimal));
    if (last > whole.size() || !is_in_groups(whole, thousands)) return std::nullopt;
    std::erase(plain, thousands);
  }
  std::ranges::replace(plain, ',', '.');
  return parsed<double>(plain);
}

/// The sign and digits of a number that is written like -120 or -120.0. Otherwise nothing.
std::string_view integer_digits(std::string_view plain) {
  const std::size_t end = std::min(plain.find_first_not_of("-0123456789"), plain.size());
  return plain.find_first_not_of(".0", end) == std::string_view::npos ? plain.substr(0, end) : "";
}

bool is_number_with(char decimal, std::string_view cell) {
  std::string plain;
  copy_plainly(cell, plain);
  return parsed_with(decimal, plain).has_value();
}

}  // namespace

bool is_missing(std::string_view cell) {
  return cell.empty() || cell == "NA" || cell == "N/A" || cell == "n/a" || cell == "#N/A";
}

bool is_number(std::string_view cell) {
  return is_number_with('.', cell) || is_number_with(',', cell);
}

std::optional<char> decimal_mark_if_grouped(std::string_view cell) {
  if (std::ranges::count_if(cell, is_mark) < 2 || !is_number(cell)) return std::nullopt;
  return is_number_with('.', cell) ? '.' : ',';
}

CsvNumbers::CsvNumbers(DType dtype, char separator, std::optional<char> decimal)
    : dtype_(dtype),
      float_limits_(finfo(ir::is_float(dtype) ? dtype : f64)),
      integer_limits_(iinfo(ir::is_float(dtype) ? i64 : dtype)),
      separator_(separator),
      decimal_(decimal) {}

std::optional<std::uint64_t> CsvNumbers::read(std::string_view cell) {
  const bool had_spaces = copy_plainly(cell, plain_);
  if (const auto mark = std::ranges::find_if(plain_, is_mark); !decimal_ && mark != plain_.end()) {
    Mark& seen = *mark == ',' ? comma_ : point_;
    if (seen.example.empty()) seen.example = cell;
    seen.is_surely_decimal = seen.is_surely_decimal || !is_in_groups(plain_, *mark);
    *mark = '.';
  } else if (!decimal_ && separator_ == ',' && had_spaces) {
    // Countries that write 1 250 also write a decimal comma.
    fail(
        "may end at a decimal comma; if so, begin the file with the line sep=; and if not, set "
        "`decimal` to '.'");
  }
  const auto value = decimal_ ? parsed_with(*decimal_, plain_) : parsed<double>(plain_);
  if (!value) return std::nullopt;
  return ir::is_float(dtype_) ? as_float(plain_, *value) : as_integer(plain_, *value);
}

std::uint64_t CsvNumbers::as_integer(std::string_view plain, double value) const {
  // A double holds every integer below 2^53. Beyond that only the digits will do.
  const bool is_exact = std::abs(value) < 0x1p53 && value == std::trunc(value);
  if (value < 0) {
    const auto integer =
        is_exact ? static_cast<std::int64_t>(value) : parsed<std::int64_t>(integer_digits(plain));
    if (integer && *integer >= integer_limits_.min) return *integer;
  } else {
    const auto integer =
        is_exact ? static_cast<std::uint64_t>(value) : parsed<std::uint64_t>(integer_digits(plain));
    if (integer && *integer <= integer_limits_.max) return *integer;
  }
  const bool may_group = !decimal_ && is_in_groups(plain, '.');
  fail("is not a number of {}; {}{}", dtype_, may_group ? "if it has a thousands separator, " : "",
       may_group ? kNameTheMark : "choose another dtype");
}

std::uint64_t CsvNumbers::as_float(std::string_view plain, double value) const {
  const double size = std::abs(value), eps = float_limits_.eps;
  // The largest float is printed as a little more, which rounds back to it.
  if (std::isfinite(size) && size > float_limits_.max * (1 + eps / 4))
    fail("is not a number of {}; choose a wider dtype", dtype_);
  // A decimal fraction is expected to be rounded. An integer may be a date or an identifier,
  // unless it is too large for any integer dtype.
  if (const std::string_view digits = size < 2 / eps || size > 0x1p64 ? "" : integer_digits(plain);
      !digits.empty()) {
    const bool is_exact = std::fmod(size, std::ldexp(eps, std::ilogb(size))) == 0 &&
                          (size < 0x1p53 || digits.ends_with(fmt::format("{:.0f}", size)));
    if (!is_exact) {
      fail("is an integer that {} would round; set dtype to {}, or name the other `columns`",
           dtype_, size < 0x1p53 ? "f64 or i64" : "i64 or u64");
    }
  }
  return std::bit_cast<std::uint64_t>(value);
}

void CsvNumbers::require_clear_marks() const {
  if (!comma_.example.empty() && !point_.example.empty()) {
    fail("its numbers have both commas and points, as in {} and {}; {}", shown(comma_.example),
         shown(point_.example), kNameTheMark);
  }
  // Semicolons separate the cells in the countries that write a decimal comma.
  const Mark& unusual = separator_ == ';' ? point_ : comma_;
  if (!unusual.example.empty() && !unusual.is_surely_decimal)
    fail("a number like {} may have decimals or thousands; {}", shown(unusual.example),
         kNameTheMark);
}

}  // namespace systole::detail::io
