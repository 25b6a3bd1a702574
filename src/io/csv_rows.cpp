#include "io/csv_rows.hpp"

#include <utf8.h>

#include <algorithm>
#include <array>

#include "ir/fail.hpp"

namespace systole::detail::io {
namespace {

std::string from_utf16(std::string_view bytes, bool is_big_endian) try {
  std::u16string units;
  const auto at = [&](std::size_t i) { return static_cast<unsigned char>(bytes.at(i)); };
  for (std::size_t i = 0; i < bytes.size(); i += 2)
    units += static_cast<char16_t>(is_big_endian ? at(i) << 8 | at(i + 1) : at(i + 1) << 8 | at(i));
  return utf8::utf16to8(units);
} catch (const std::bad_alloc&) {
  throw;
} catch (const std::exception&) {
  fail("it is damaged UTF-16, or not text; save it as CSV in UTF-8");
}

std::string guessed_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    return from_utf16(bytes, bytes[0] == '\xfe');
  // Digits and separators have a zero in each unit.
  if (const std::string_view head = bytes.substr(0, 4096);
      std::ranges::count(head, '\0') > std::ssize(head) / 4)
    return from_utf16(bytes, head.rfind('\0') % 2 == 0);
  if (utf8::is_valid(bytes)) return std::string(bytes);
  std::string text;
  for (const char each : bytes) utf8::append(static_cast<unsigned char>(each), text);
  return text;
}

/// A spreadsheet's errors are not.
bool is_comment(std::string_view line) {
  constexpr std::array kErrors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  return line.starts_with('#') &&
         std::ranges::none_of(kErrors, [&](const char* each) { return line.starts_with(each); });
}

/// Takes a row off `text`, and returns it without what it has in quotes and the spaces around it.
std::string take_unquoted_row(std::string_view& text) {
  std::string row;
  bool is_quoted = false;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text[0] == '\n' && !is_quoted) break;
    if (!is_quoted && (!row.empty() || text[0] != ' ')) row += text[0];
    is_quoted = is_quoted != (text[0] == '"');
  }
  text.remove_prefix(std::min(text.find_first_not_of('\n'), text.size()));
  return row.erase(row.find_last_not_of(' ') + 1);
}

char separator_of(std::string_view text) {
  const std::string first = take_unquoted_row(text);
  while (is_comment(text)) take_unquoted_row(text);
  const std::string second = take_unquoted_row(text);
  // A comma comes last, since it may be a decimal one.
  for (const std::string* other : {&second, &first}) {
    for (const char each : {';', '\t', '|', ','}) {
      if (first.find(each) != std::string::npos && other->find(each) != std::string::npos)
        return each;
    }
  }
  // A lone column's name may have several words.
  const bool is_one_column = first.find_first_of("+-.0123456789") != 0 && !second.empty() &&
                             second.find_first_of(" \t") == std::string::npos;
  return is_one_column ? '\t' : ' ';
}

bool begins_with_blank_line(std::string_view text) {
  return text.find_first_not_of(" \t") >= std::min(text.find('\n'), text.size());
}

}  // namespace

std::string as_plain_text(std::string_view bytes) {
  std::string text = guessed_utf8(bytes);
  if (text.find('\0') != std::string::npos) fail("it is not text; save it as CSV in UTF-8");
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.ends_with('\x1a')) text.pop_back();
  std::size_t size = 0;
  char previous = 0;
  for (const char each : text) {
    if (each != '\n' || previous != '\r') text[size++] = each == '\r' ? '\n' : each;
    previous = each;
  }
  text.resize(size);
  return text;
}

CsvRows::CsvRows(std::string_view text, std::int64_t skip_lines) : rest_(text) {
  while (!rest_.empty() &&
         (lines_read_ < skip_lines || is_comment(rest_) || begins_with_blank_line(rest_)))
    skip_line();
  // Excel's way to name the separator.
  const bool is_named = rest_.starts_with("sep=") && rest_.find('\n') == 5;
  separator_ = is_named ? rest_[4] : separator_of(rest_);
  if (is_named) skip_line();
  empty_end_ = rest_.size() - (rest_.find_last_not_of(std::string("\" \t\n") + separator_) + 1);
}

void CsvRows::skip_line() {
  rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size() - 1) + 1);
  ++lines_read_;
}

bool CsvRows::is_at_comment() const {
  if (!is_comment(rest_)) return false;
  // Such as #ff0000,1,2.
  const std::string_view line = rest_.substr(0, rest_.find('\n'));
  return width_ < 2 || separator_ == ' ' || line.starts_with("# ") ||
         std::ranges::count(line, separator_) + 1 < width_;
}

bool CsvRows::advance() {
  while (rest_.size() > empty_end_) {
    const bool is_of_tabs = separator_ == '\t' && rest_[0] == '\t';
    if (is_at_comment() || (begins_with_blank_line(rest_) && !is_of_tabs)) {
      skip_line();
      continue;
    }
    read_row();
    if (width_ == 0 && !std::ranges::all_of(cells_, &std::string::empty))
      width_ = std::ssize(cells_);
    if (width_ > 0) return true;
  }
  return false;
}

void CsvRows::read_row() {
  line_ = ++lines_read_;
  cells_.clear();
  for (char end = 0; end != '\n';) {
    cells_.push_back(read_cell());
    if (rest_.empty()) return;
    end = rest_[0];
    if (end != '\n' && end != separator_ && separator_ != ' ')
      fail("line {} has text after a closing quote", line_);
    if (end == '\n' || end == separator_) rest_.remove_prefix(1);
  }
}

std::string CsvRows::read_cell() {
  const std::string_view spaces = separator_ == '\t' ? " " : " \t";
  const auto skip_spaces = [&] {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(spaces), rest_.size()));
  };
  skip_spaces();
  std::string cell;
  if (!rest_.starts_with('"')) {
    const std::string ends{'\n', separator_, separator_ == ' ' ? '\t' : separator_};
    cell = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(cell.size());
  }
  // Two quotes in a row stand for one.
  for (bool is_first = true; rest_.starts_with('"'); is_first = false) {
    const std::size_t end = rest_.find('"', 1);
    if (end == std::string_view::npos) fail("the quote in line {} is never closed", line_);
    cell += rest_.substr(is_first ? 1 : 0, is_first ? end - 1 : end);
    rest_.remove_prefix(end + 1);
  }
  lines_read_ += std::ranges::count(cell, '\n');
  skip_spaces();
  cell.erase(cell.find_last_not_of(spaces) + 1);
  return cell.erase(0, cell.find_first_not_of(spaces));
}

}  // namespace systole::detail::io
