#include "io/csv_format.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "io/csv_numbers.hpp"
#include "io/csv_rows.hpp"
#include "io/text.hpp"

namespace systole::detail::io {
namespace {

using systole::io::CsvOptions;
using Cells = std::vector<std::string>;

constexpr std::uint64_t kLargestTable = std::uint64_t{1} << 30;
constexpr std::string_view kSkipTheTitle = "if a title stands above the header, set skip_lines";

bool is_name(std::string_view cell) {
  return !is_missing(cell) && !is_number(cell) && !is_spreadsheet_error(cell);
}

bool are_names(const Cells& cells) {
  // #ID,X is a header, but a lone #NV is a number that went wrong.
  return std::ranges::none_of(cells, is_number) && std::ranges::any_of(cells, is_name);
}

bool is_digits(std::string_view cell) {
  return !cell.empty() && cell.find_first_not_of("0123456789") == std::string_view::npos;
}

/// As pandas names columns 0, 1, 2, or years do.
bool counts_up(std::span<const std::string> cells) {
  const auto is_not_less = [](const std::string& a, const std::string& b) {
    return std::pair(a.size(), a) >= std::pair(b.size(), b);
  };
  return std::ranges::all_of(cells, is_digits) &&
         std::ranges::adjacent_find(cells, is_not_less) == cells.end();
}

/// Throws if the first row, which is all numbers, looks more like a header than like the second.
void refuse_numbered_header(const Cells& first, const Cells& second) {
  if (first.size() < 2) return;
  const auto has_fraction = [](const std::string& cell) {
    return cell.find_first_of(".,") != std::string::npos;
  };
  const bool is_numbered =
      first[0].empty()
          ? counts_up(std::span(first).subspan(1)) && (first.size() > 2 || first[1] == "0")
          : first[0] == "0" && first.back() == std::to_string(first.size() - 1) &&
                counts_up(first) && std::ranges::any_of(second, has_fraction);
  if (is_numbered)
    fail("its first row may be data, or a header of numbers as pandas writes one; set `header`");
}

/// Where the header has a name. A first cell like "# x" has the name "x" too.
std::vector<std::size_t> columns_named(std::string_view name, const Cells& header) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < header.size(); ++i) {
    const std::string_view cell = header[i];
    const std::size_t start = i == 0 ? std::min(cell.find_first_not_of("# "), cell.size()) : 0;
    if (cell == name || cell.substr(start) == name) found.push_back(i);
  }
  return found;
}

struct CsvHeader {
  Cells names;
  /// Otherwise the first row is data.
  bool is_first_row = false;
};

CsvHeader find_header(const CsvRows& rows, const CsvOptions& options) {
  const Cells& first = rows.cells();
  const Cells& wanted = options.columns;
  if (!options.header.value_or(!wanted.empty())) return {{}, !options.header && are_names(first)};
  const auto could_be_header = [&](const Cells& cells) {
    const auto has = [&](const std::string& name) { return !columns_named(name, cells).empty(); };
    return wanted.empty() ? are_names(cells) : std::ranges::all_of(wanted, has);
  };
  if (rows.comment().empty() || could_be_header(first)) return {first, true};

  // numpy.savetxt writes its header as a comment.
  Cells names = rows.comment_cells();
  if (rows.separator() == ' ' && names.size() == first.size() + 1 && names[0] == "#")
    names.erase(names.begin());
  if (names.size() == first.size() &&
      (could_be_header(names) || (!wanted.empty() && !are_names(first))))
    return {names, false};
  if (!wanted.empty()) return {first, true};
  fail(
      "its header may be line {}, or the comment {} above it; set skip_lines to {} for the first, "
      "or `header` to false for the second",
      rows.line(), shown(rows.comment()), rows.line() - 1);
}

std::size_t column_of(const std::string& name, const Cells& header) {
  const std::vector<std::size_t> found = columns_named(name, header);
  if (found.size() == 1) return found[0];
  fail("it has {} columns named {}; its header begins with {}{}", found.size(), shown(name),
       fmt::join(ir::map(ir::take(header, std::min<std::size_t>(header.size(), 10)), shown), ", "),
       found.empty() ? fmt::format("; {}", kSkipTheTitle) : "");
}

/// A table's chosen columns, as they are read.
class Table {
 public:
  Table(const CsvRows& rows, const CsvHeader& header, const CsvOptions& options)
      : options_(options),
        numbers_(options.dtype, rows.separator(), options.decimal),
        width_(rows.cells().size()),
        used_(options.columns.empty() ? filled(rows.cells()) : options.columns.size()) {
    for (const std::string& name : options.columns)
      columns_.push_back({column_of(name, header.names)});
    for (std::size_t i = 0; options.columns.empty() && i < width_; ++i) columns_.push_back({i});
  }

  /// Stops at a cell that shows what the decimal mark is, and returns that. The table must then be
  /// read again.
  std::optional<char> add(const CsvRows& rows) {
    const Cells& cells = rows.cells();
    if (cells.size() < width_ || filled(cells) > width_) {
      fail("line {} has {} cells, and the first row has {}; {}", rows.line(), cells.size(), width_,
           values_.size() <= columns_.size() ? kSkipTheTitle : "mend it");
    }
    if (options_.columns.empty()) used_ = std::max(used_, filled(cells));
    for (auto& [index, first_gap] : columns_) {
      const std::string& cell = cells[index];
      if (is_missing(cell)) {
        if (first_gap == 0) first_gap = rows.line();
        values_.push_back(std::bit_cast<std::uint64_t>(double{NAN}));
      } else if (const std::optional<std::uint64_t> value = read(rows, index)) {
        values_.push_back(*value);
      } else if (const auto mark = decimal_mark_if_grouped(cell);
                 mark && !options_.decimal &&
                 (mark != rows.separator() || cell.find(*mark) != cell.npos)) {
        return mark;
      } else {
        refuse(rows, index, why_not_a_number(cell, rows));
      }
    }
    return std::nullopt;
  }

  HostArray finish() const {
    numbers_.require_clear_marks();
    const DType dtype = options_.dtype == f16 || options_.dtype == bf16 ? f32 : options_.dtype;
    const std::size_t width = std::max<std::size_t>(used_, 1),
                      height = values_.size() / columns_.size();
    for (const auto& [index, first_gap] : std::span(columns_).first(width)) {
      if (first_gap != 0 && ir::is_integer(dtype))
        fail("line {}, column {} has no value, and {} has no NaN; choose a float dtype", first_gap,
             index + 1, dtype);
    }
    const ir::Type type{dtype,
                        {static_cast<std::int64_t>(height), static_cast<std::int64_t>(width)}};
    Bytes bytes(type.bytes());
    const std::size_t size = itemsize(dtype);
    for (std::size_t row = 0; row < height; ++row) {
      for (std::size_t column = 0; column < width; ++column) {
        std::uint64_t bits = values_[row * columns_.size() + column];
        if (dtype == f32)
          bits = std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(bits)));
        std::memcpy(&bytes[(row * width + column) * size], &bits, size);
      }
    }
    return {type, std::move(bytes)};
  }

 private:
  struct Column {
    std::size_t index;
    /// The first line in which it has no value, or 0.
    std::int64_t first_gap = 0;
  };

  /// How many cells there are without the empty ones at the end. Some programs end each row with a
  /// separator.
  static std::size_t filled(const Cells& cells) {
    return std::ranges::find_if_not(cells.rbegin(), cells.rend(), &std::string::empty).base() -
           cells.begin();
  }

  [[noreturn]] static void refuse(const CsvRows& rows, std::size_t index, std::string_view why) {
    fail("line {}, column {} has {}, which {}", rows.line(), index + 1, shown(rows.cells()[index]),
         why);
  }

  std::optional<std::uint64_t> read(const CsvRows& rows, std::size_t index) try {
    return numbers_.read(rows.cells()[index]);
  } catch (const Error& error) {
    refuse(rows, index, error.what());
  }

  std::string why_not_a_number(const std::string& cell, const CsvRows& rows) const {
    if (is_spreadsheet_error(cell)) return "is a spreadsheet's error; mend it, or empty it for NaN";
    if (options_.decimal && is_number(cell))
      return fmt::format("does not fit the decimal mark '{}' of the other numbers",
                         *options_.decimal);
    std::string mend =
        fmt::format("is not a number of {}; mend it, or name the other `columns`", options_.dtype);
    if (values_.size() >= columns_.size()) return mend;
    if (are_names(rows.cells())) {
      return fmt::format(
          "is not a number, and nor is the rest of that line; if it is the header, below a title, "
          "set skip_lines to {}",
          rows.line() - 1);
    }
    return mend + "; if this line is the header, set `header`, and if it is a title, skip_lines";
  }

  const CsvOptions& options_;
  CsvNumbers numbers_;
  std::size_t width_;
  /// How many of the columns are kept.
  std::size_t used_;
  std::vector<Column> columns_;
  std::vector<std::uint64_t> values_;
};

HostArray read_table(const InputFile& file, CsvOptions options) {
  // Numbers and separators are ASCII in every code page, so only a name may need the encoding.
  const auto is_ascii = [](const std::string& name) {
    return std::ranges::all_of(name, [](unsigned char each) { return each < 0x80; });
  };
  CsvRows rows(as_utf8(std::string(as_text(file.read(0, file.size()))), options.encoding,
                       std::ranges::all_of(options.columns, is_ascii) ? InvalidUtf8::keep
                                                                      : InvalidUtf8::refuse),
               options.skip_lines);
  if (!rows.advance()) fail("it has no rows");
  const CsvHeader header = find_header(rows, options);
  const Cells first = rows.cells();
  Table table(rows, header, options);
  std::optional<char> mark;
  if (!header.is_first_row) mark = table.add(rows);
  // A comment above the first row may be its header, as numpy.savetxt writes one.
  bool is_in_doubt =
      !options.header && options.columns.empty() && !header.is_first_row && rows.comment().empty();
  while (!mark && rows.advance()) {
    if (std::exchange(is_in_doubt, false)) refuse_numbered_header(first, rows.cells());
    mark = table.add(rows);
  }
  if (!mark) return table.finish();
  options.decimal = mark;
  return read_table(file, options);
}

}  // namespace

HostArray read_csv(const std::filesystem::path& path, const CsvOptions& options) {
  if (!ir::is_float(options.dtype) && !ir::is_integer(options.dtype))
    fail("load_csv: needs a float or an integer dtype, got {}", options.dtype);
  if (options.skip_lines < 0)
    fail("load_csv: skip_lines cannot be negative, got {}", options.skip_lines);
  if (options.header == false && !options.columns.empty())
    fail("load_csv: `columns` needs a header");
  if (options.decimal && options.decimal != '.' && options.decimal != ',')
    fail("load_csv: the decimal mark must be '.' or ',', got {:?}", *options.decimal);
  const InputFile file(path);
  return naming("read", path, [&] {
    if (file.size() > kLargestTable)
      fail("it is larger than 1 GiB; convert it to npy or safetensors");
    file.reject_other_formats();
    return read_table(file, options);
  });
}

}  // namespace systole::detail::io
