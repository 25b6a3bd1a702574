#pragma once

#include <optional>
#include <vector>

#include "systole/detail/flat_call.hpp"

namespace systole {

namespace detail {
Arrays vmap(const Flat& arguments, const std::vector<std::optional<int>>& axes, int out_axis,
            FlatFunction f);
}  // namespace detail

/// `f` mapped over a batch axis. That is the first axis of every argument, unless `in_axes` gives
/// an axis for each, where `std::nullopt` means that the argument is not mapped. The results have
/// their batch axis at `out_axis`.
template <class F>
auto vmap(F f, std::vector<std::optional<int>> in_axes = {}, int out_axis = 0) {
  return [f = std::move(f), in_axes = std::move(in_axes), out_axis](const auto&... args) {
    const detail::FlatCall call(f, args...);
    return call.result(detail::vmap(call.arguments(), in_axes, out_axis, call));
  };
}

}  // namespace systole
