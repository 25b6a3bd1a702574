#include "io/csv_rows.hpp"

#include <algorithm>

#include "ir/fail.hpp"

namespace systole::detail::io {
namespace {

bool is_lower_case(char each) { return each >= 'a' && each <= 'z'; }
bool is_upper_case(char each) { return each >= 'A' && each <= 'Z'; }

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
  while (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
  return text;
}

/// Every line then ends in LF, the last one too.
std::string with_plain_line_ends(std::string text) {
  if (text.ends_with('\x1a')) text.pop_back();
  std::size_t size = 0;
  char previous = 0;
  for (const char each : text) {
    if (each != '\n' || previous != '\r') text[size++] = each == '\r' ? '\n' : each;
    previous = each;
  }
  text.resize(size);
  text += '\n';
  return text;
}

/// Takes the next row that is surely no comment off `text`, and returns what it has outside quotes.
std::string take_unquoted_row(std::string_view& text) {
  while (!text.empty() && (text[0] == '#' || trimmed(text.substr(0, text.find('\n'))).empty()))
    text.remove_prefix(text.find('\n') + 1);
  std::string row;
  for (bool is_quoted = false; !text.empty() && (text[0] != '\n' || is_quoted);
       text.remove_prefix(1)) {
    const bool may_open =
        row.empty() || std::string_view(";\t|, \"").find(row.back()) != std::string_view::npos;
    if (!is_quoted && (!row.empty() || text[0] != ' ')) row += text[0];
    if (text[0] == '"') is_quoted = !is_quoted && may_open;
  }
  return row.erase(row.find_last_not_of(' ') + 1);
}

char separator_of(const std::string& first, const std::string& second) {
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

}  // namespace

bool is_spreadsheet_error(std::string_view cell) {
  if (cell.size() < 3 || cell[0] != '#') return false;
  // Each language has its own, all in capitals. Those that begin outside ASCII are like #Н/Д or
  // #¿NOMBRE?.
  const bool is_word =
      is_upper_case(cell[1]) ||
      ((cell[1] & 0x80) != 0 && cell.find_first_of("!?/") != std::string_view::npos);
  return cell.find_first_not_of('#') == std::string_view::npos ||
         (is_word && cell.find(' ') == std::string_view::npos &&
          std::ranges::none_of(cell, is_lower_case));
}

CsvRows::CsvRows(std::string text, std::int64_t skip_lines)
    : text_(with_plain_line_ends(std::move(text))), rest_(text_) {
  while (!rest_.empty() && lines_read_ < skip_lines) skip_line();
  std::string_view sample = rest_;
  std::string first = take_unquoted_row(sample);
  // Excel's way to name the separator.
  if (first.starts_with("sep=") && first.size() <= 5) {
    separator_ = first.size() == 5 ? first[4] : ' ';
    while (rest_.size() > sample.size()) skip_line();
    first = take_unquoted_row(sample);
  } else {
    // Every row may begin with #N/A.
    if (const std::size_t row = rest_.find("#N/A"); first.empty() && row != std::string::npos)
      first = rest_.substr(row, rest_.find('\n', row) - row);
    separator_ = separator_of(first, take_unquoted_row(sample));
  }
  if (separator_ == ' ') {
    std::ranges::replace(text_, '\t', ' ');
    std::ranges::replace(first, '\t', ' ');
  }
  is_one_column_ = first.find(separator_) == std::string::npos;
  // In a lone column, "" is how pandas writes NaN.
  const std::string filling = std::string(is_one_column_ ? " \t\n" : "\" \t\n") + separator_;
  empty_end_ = rest_.size() - (rest_.find_last_not_of(filling) + 1);
  csv_init(&parser_, CSV_STRICT | CSV_EMPTY_IS_NULL);
  csv_set_delim(&parser_, separator_);
  csv_set_blk_size(&parser_, 1 << 20);
}

void CsvRows::skip_line() {
  rest_.remove_prefix(next_line().size() + 1);
  ++lines_read_;
}

bool CsvRows::is_at_comment() const {
  if (!rest_.starts_with('#') || rest_.starts_with("#N/A")) return false;
  const std::string_view line = trimmed(next_line());
  // Such as #ff0000,1,2.
  if (width_ > 1 && separator_ != ' ')
    return line.starts_with("# ") || std::ranges::count(line, separator_) + 1 < width_;
  const std::string_view first = line.substr(0, line.find(separator_)),
                         others = line.substr(first.size());
  if (!is_spreadsheet_error(first) || others.empty() != is_one_column_) return true;
  // Above the first row, #TIME or #DATA is a heading. A rule of ##### beside a comment belongs to
  // it.
  const std::string_view after = rest_.substr(next_line().size() + 1);
  const auto is_comment = [](std::string_view text) {
    return text.starts_with('#') && !is_spreadsheet_error(text.substr(0, text.find('\n')));
  };
  if (first[1] == '#' ? is_comment(comment_) || is_comment(after)
                      : width_ == 0 && first.size() > 4 && first.find_first_of("!?/") == first.npos)
    return true;
  // Words follow, as in #X,Y.
  const auto begins_word = [&](char before, char each) {
    return before == separator_ && (is_lower_case(each) || is_upper_case(each));
  };
  return std::ranges::adjacent_find(others, begins_word) != others.end();
}

bool CsvRows::advance() {
  comment_ = {};
  while (rest_.size() > empty_end_) {
    const bool is_of_tabs = separator_ == '\t' && !is_one_column_ && rest_[0] == '\t';
    if (is_at_comment()) {
      comment_ = next_line();
      skip_line();
    } else if (trimmed(next_line()).empty() && !is_of_tabs) {
      skip_line();
    } else {
      read_row();
      if (width_ == 0 && (is_one_column_ || !std::ranges::all_of(cells_, &std::string::empty)))
        width_ = std::ssize(cells_);
      if (width_ > 0) return true;
    }
  }
  return false;
}

void CsvRows::read_row() {
  const auto add_cell = [](void* cell, std::size_t size, void* self) {
    CsvRows& rows = *static_cast<CsvRows*>(self);
    // Null is a cell with nothing in it, not even quotes, as between two spaces.
    if (cell != nullptr || rows.separator_ != ' ')
      rows.cells_.emplace_back(trimmed({static_cast<const char*>(cell), size}));
  };
  const auto end_row = [](int /*end*/, void* self) {
    static_cast<CsvRows*>(self)->is_row_whole_ = true;
  };
  const auto feed = [&](std::string_view text) {
    return text.substr(csv_parse(&parser_, text.data(), text.size(), add_cell, end_row, this));
  };
  line_ = lines_read_ + 1;
  cells_.clear();
  for (is_row_whole_ = false; !is_row_whole_; skip_line()) {
    if (rest_.empty()) fail("the quote in line {} is never closed", line_);
    for (std::string_view left = rest_.substr(0, next_line().size() + 1);
         !(left = feed(left)).empty();) {
      if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
      if (left[0] != '"') fail("line {} has text after a closing quote", lines_read_ + 1);
      // A quote inside a plain cell, as in 5" pipe, is harmless. Text after a closing quote is not:
      // if libcsv let that pass too, it would swallow the rows up to the next quote.
      const auto strict = static_cast<unsigned char>(csv_get_opts(&parser_));
      csv_set_opts(&parser_, CSV_EMPTY_IS_NULL);
      feed("\"");
      csv_set_opts(&parser_, strict);
      left.remove_prefix(1);
    }
  }
}

std::vector<std::string> CsvRows::comment_cells() const try {
  CsvRows row(fmt::format("sep={}\n {}", separator_, comment_), 0);
  row.advance();
  return row.cells_;
} catch (const Error&) {
  return {};
}

}  // namespace systole::detail::io
