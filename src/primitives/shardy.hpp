// Meshes and splits as Shardy's attributes. A module has one mesh, whose axes go by their numbers.
#pragma once

#include <fmt/format.h>

#include "ir/mesh.hpp"

namespace systole::detail::ir::shardy {

/// `"0", "1"`
inline std::string axis_list(const Dims& axes) {
  const auto names = map(axes, [](std::int64_t axis) { return fmt::format("\"{}\"", axis); });
  return fmt::format("{}", fmt::join(names, ", "));
}

inline std::string declaration(const Mesh& mesh) {
  const auto axes = map(mesh.all_axes(), [&](std::int64_t axis) {
    return fmt::format("{}={}", axis_list({axis}), mesh.sizes[axis]);
  });
  return fmt::format("sdy.mesh @mesh = <[{}]>", fmt::join(axes, ", "));
}

/// What follows `#sdy.sharding`. The compiler chooses for the first `open` axes of the array.
inline std::string sharding(const Split& split, std::size_t open = 0) {
  auto each = map(split, [](const Dims& axes) { return '{' + axis_list(axes) + '}'; });
  std::fill_n(each.begin(), open, "{?}");
  return fmt::format("<@mesh, [{}]>", fmt::join(each, ", "));
}

inline std::string shardings(const Splits& splits) {
  const auto each = map(splits, [](const Split& split) { return sharding(split); });
  return fmt::format("#sdy.sharding_per_value<[{}]>", fmt::join(each, ", "));
}

}  // namespace systole::detail::ir::shardy
