// Which elements of an array are shown, and where on the page.
#include "systole/print.hpp"

#include <ostream>

#include "array/evaluate.hpp"
#include "array/partition.hpp"
#include "compile/backend.hpp"
#include "io/number_text.hpp"
#include "primitives/ops.hpp"
#include "stablehlo/emit.hpp"

namespace systole {
namespace {

using namespace detail;

/// The elements that are shown. An axis that is shorter here than in the array has lost its middle.
struct Shown {
  ir::Type type;
  std::string bytes;
};

Shown fetch(const Array& x, const PrintOptions& options) {
  const ir::Type& whole = type_of(x);
  const std::int64_t edge = options.edge_items;
  Shown shown{whole};
  if (whole.size() > options.threshold) {
    for (std::int64_t& extent : shown.type.shape) extent = std::min(extent, 2 * edge);
  }
  shown.bytes.resize(shown.type.bytes());
  if (shown.type == whole) {
    copy_to_host(x, shown.bytes.data());
    return shown;
  }
  // Not through `apply`: an open trace would capture the slices, and a NaN check would throw.
  const ir::Region corners = ir::make_region({whole}, [&](ir::Builder&, ir::Values v) {
    for (std::int64_t axis = 0; axis < std::ssize(whole.shape); ++axis) {
      const std::int64_t extent = whole.shape[axis];
      if (extent <= 2 * edge) continue;
      v[0] = ir::concatenate(
          {ir::slice_axis(v[0], axis, 0, edge), ir::slice_axis(v[0], axis, extent - edge, extent)},
          axis);
    }
    return v;
  });
  compiler::Runnable{compiler::compile_module(stablehlo::emit(*corners))}
      .run(buffers_of({x}))[0]
      ->copy_to_host(shown.type, shown.bytes.data());
  return shown;
}

/// Sets words in nested brackets.
struct Page {
  const Shape &whole, &shown;
  std::vector<std::string> words;
  std::int64_t line_width;
  std::string text;
  std::size_t next_word = 0, line_start = 0;

  void break_lines(std::size_t count, std::size_t indent) {
    text.append(count, '\n');
    line_start = text.size();
    text.append(indent, ' ');
  }

  /// What stands before an item of an axis, but for the first. `width` is a word's.
  void separate(std::size_t axis, std::size_t width) {
    const std::size_t rank = whole.size();
    if (axis + 1 < rank) return break_lines(rank - axis - 1, axis + 1);
    text += ' ';
    // Every line keeps room for all the closing brackets.
    if (std::cmp_less_equal(text.size() - line_start + width + rank, line_width)) return;
    text.erase(text.find_last_not_of(' ') + 1);
    break_lines(1, rank);
  }

  void write(std::size_t axis) {
    constexpr std::string_view kGap = "...";
    if (axis == whole.size()) {
      text += words[next_word++];
      return;
    }
    text += '[';
    for (std::int64_t i = 0; i < shown[axis]; ++i) {
      if (shown[axis] < whole[axis] && i == shown[axis] / 2) {
        separate(axis, kGap.size());
        text += kGap;
      }
      if (i > 0) separate(axis, words[next_word].size());
      write(axis + 1);
    }
    text += ']';
  }
};

}  // namespace

std::string to_string(const Array& x, const PrintOptions& options) {
  if (options.precision < 0)
    fail("to_string: precision cannot be negative, got {}", options.precision);
  if (options.edge_items < 1)
    fail("to_string: edge_items must be at least 1, got {}", options.edge_items);

  const Cell* cell = Access::cell(x).get();
  if (cell == nullptr) return "<Array that holds nothing>";
  if (cell->origin) return fmt::format("<{} traced by {}>", cell->type, cell->origin->transform);
  if (cell->donated) return fmt::format("<{} donated to jit>", cell->type);
  if (x.size() == 0) return "[]";

  const Shown shown = fetch(x, options);
  if (x.ndim() == 0) return detail::io::scalar_text(x.dtype(), shown.bytes);
  Page page{x.shape(), shown.type.shape, detail::io::column_texts(x.dtype(), shown.bytes, options),
            options.line_width};
  page.write(0);
  return std::move(page.text);
}

std::ostream& operator<<(std::ostream& out, const Array& x) { return out << to_string(x); }

}  // namespace systole
