// From the text of a table to its cells. libcsv does the quoting; the dialect is chosen here.
#pragma once

#include <csv.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace systole::detail::io {

/// Such as #DIV/0!, #NV, or the ######## of a column that was too narrow.
bool is_spreadsheet_error(std::string_view cell);

/// Skips blank lines, comments, and the rows of empty cells before and after the table.
class CsvRows {
 public:
  CsvRows(std::string text, std::int64_t skip_lines);
  CsvRows(const CsvRows&) = delete;
  CsvRows& operator=(const CsvRows&) = delete;
  ~CsvRows() { csv_free(&parser_); }

  /// False at the end.
  bool advance();

  /// Without their quotes, and the spaces around them.
  const std::vector<std::string>& cells() const { return cells_; }
  /// Where the row begins, from 1.
  std::int64_t line() const { return line_; }
  /// A space stands for any run of spaces and tabs.
  char separator() const { return separator_; }

  /// The last comment before this row, or nothing.
  std::string_view comment() const { return comment_; }
  /// Its cells, the first with its `#`. None if its quotes do not match.
  std::vector<std::string> comment_cells() const;

 private:
  std::string_view next_line() const { return rest_.substr(0, rest_.find('\n')); }
  void skip_line();
  bool is_at_comment() const;
  void read_row();

  std::string text_;
  std::string_view rest_, comment_;
  /// How many bytes at the text's end hold only empty cells.
  std::size_t empty_end_ = 0;
  char separator_ = ',';
  bool is_one_column_ = false;
  /// Of the first row, once that is read.
  std::int64_t width_ = 0;
  std::int64_t line_ = 0, lines_read_ = 0;
  csv_parser parser_{};
  std::vector<std::string> cells_;
  bool is_row_whole_ = false;
};

}  // namespace systole::detail::io
