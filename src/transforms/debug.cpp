#include "systole/debug.hpp"

#include <iostream>

#include "array/apply.hpp"
#include "array/structure.hpp"
#include "array/trace.hpp"
#include "passes/check_nans.hpp"
#include "primitives/watcher.hpp"
#include "systole/elementwise.hpp"
#include "systole/print.hpp"

namespace systole::detail {
namespace {

void watch(std::string_view name, const Flat& arguments, std::function<void(const Arrays&)> show,
           std::function<void(std::int64_t)> missed = {}) {
  require_usable_arguments(name, arguments);
  if (!is_tracing()) return show(arguments.leaves);
  const auto as_arrays = [show = std::move(show)](const std::vector<ir::Literal>& values) {
    show(ir::map(values, [](const ir::Literal& x) { return from_bytes(x.type, x.bytes.data()); }));
  };
  const auto watcher =
      std::make_shared<const ir::Watcher>(ir::Watcher{as_arrays, std::move(missed)});
  apply_operation(name, {ir::Op::watch, watcher}, arguments.leaves);
}

/// The text around the arrays of a line: one piece more than there are arrays. A tree is shown as
/// `{path: array, ...}`.
std::vector<std::string> pieces_of(std::string_view format, const Flat& arguments) {
  const std::vector<Flat> trees = children(arguments);
  std::vector<std::string> pieces(1);
  std::size_t places = 0;
  std::string_view rest = format;
  for (std::size_t at = 0; (at = rest.find("{}")) != std::string_view::npos; ++places) {
    pieces.back() += rest.substr(0, at);
    rest.remove_prefix(at + 2);
    if (places >= trees.size()) continue;
    const std::vector<std::string> names = paths(trees[places]);
    if (names.empty()) fail("debug::print: argument {} holds no array; put it in the text", places);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!names[i].empty()) pieces.back() += fmt::format("{}{}: ", i == 0 ? "{" : ", ", names[i]);
      pieces.emplace_back();
    }
    if (!names[0].empty()) pieces.back() += '}';
  }
  if (places != trees.size())
    fail("debug::print: \"{}\" has places for {} arguments, got {}", format, places, trees.size());
  pieces.back() += rest;
  return pieces;
}

}  // namespace

void print(std::string_view format, const Flat& arguments) {
  const auto show = [pieces = pieces_of(format, arguments)](const Arrays& values) {
    std::string line = pieces[0];
    for (std::size_t i = 0; i < values.size(); ++i)
      line += systole::to_string(values[i]) + pieces[i + 1];
    std::cerr << line + '\n';
  };
  watch("debug::print", arguments, show,
        [](std::int64_t lines) { std::cerr << fmt::format("({} lines left out)\n", lines); });
}

void callback(const Flat& arguments, std::function<void(const Arrays&)> show) {
  watch("debug::callback", arguments, std::move(show));
}

Arrays check_nans(const Flat& arguments, FlatFunction f) {
  require_usable_arguments("check_nans", arguments);
  const Traced traced = trace("check_nans", types_of(arguments), f);
  const ir::Region checked =
      passes::check_nans(*traced.graph, "check_nans", parameter_names(traced, arguments));
  return apply_many(
      "check_nans", ir::join(traced.captured, arguments.leaves),
      [&](ir::Builder& builder, const ir::Values& v) { return builder.inline_graph(*checked, v); });
}

}  // namespace systole::detail

void systole::debug::check(const Array& condition, const std::string& message) {
  using namespace detail;
  if (condition.dtype() != boolean)
    fail("debug::check: needs booleans, got {}", type_of(condition));
  apply_operation("debug::check", {ir::Op::check, ir::thrower({message})},
                  {astype(!condition, i32)});
}
