#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace systole::detail::ir {

/// The windows of `Layer::pool`.
struct PoolSettings {
  static constexpr std::size_t kCount = 6;

  /// Or else sums.
  bool takes_maxima;
  std::int64_t axis, window, stride;
  /// The padding, which is narrower than the window.
  std::int64_t low, high;

  std::vector<std::int64_t> list() const { return {takes_maxima, axis, window, stride, low, high}; }
  static PoolSettings from(std::span<const std::int64_t> list) {
    return {list[0] != 0, list[1], list[2], list[3], list[4], list[5]};
  }

  /// Whether a window's elements are combined one after another, and not by a reduction.
  bool is_chain() const { return window <= 16; }
  std::int64_t results(std::int64_t extent) const {
    const std::int64_t room = extent + low + high - window;
    return room < 0 ? 0 : room / stride + 1;
  }
};

}  // namespace systole::detail::ir
