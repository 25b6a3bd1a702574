// Jacobians and Hessians. There is one block for each pair of an array in the result and an array
// in the argument, whose shape is the result's followed by the argument's. The blocks are returned
//   in the argument's type, if the result is an Array;
//   in the result's type, if the argument is an Array;
//   otherwise in a std::map from each path in the result to a value of the argument's type.
// As with `grad`, `jacobian<1>` differentiates with respect to argument 1.
#pragma once

#include <map>
#include <string>

#include "systole/autodiff.hpp"

namespace systole {
namespace detail {

enum class Mode : std::uint8_t { cheaper, forward, reverse };

/// For each leaf of the result, its path and its block for each leaf of `x`.
using Blocks = std::vector<std::pair<std::string, Arrays>>;
Blocks jacobian(const Flat& x, std::size_t position, Mode mode, FlatFunction f);

template <std::size_t I, class F, class... Args>
auto jacobian_at(const F& f, Mode mode, const Args&... args) {
  const auto all = std::tie(args...);
  const auto partial = detail::of_chosen<I>(f, all, std::index_sequence_for<Args...>{});
  const auto& x = std::get<I>(all);
  using Argument = std::decay_t<decltype(x)>;
  const FlatCall call(partial, x);
  const Blocks blocks = detail::jacobian(detail::flatten(x), I, mode, call);
  if constexpr (std::is_same_v<typename decltype(call)::Result, Array>) {
    return detail::refill(x, blocks[0].second);
  } else if constexpr (std::is_same_v<Argument, Array>) {
    Arrays leaves;
    for (const auto& row : blocks) leaves.push_back(row.second[0]);
    return call.result(leaves);
  } else {
    std::map<std::string, Argument> rows;
    for (const auto& [path, row] : blocks) rows.emplace(path, detail::refill(x, row));
    return rows;
  }
}

template <std::size_t I, class F>
auto jacobian_by(Mode mode, F f) {
  return [mode, f = std::move(f)](const auto&... args) {
    using Returned = decltype(detail::checked_call(f, args...));
    if constexpr (can_differentiate<Returned, sizeof...(args), I>()) {
      return detail::jacobian_at<I>(f, mode, args...);
    } else {
      return BadCall{};
    }
  };
}

}  // namespace detail

/// Uses forward mode if the argument has no more elements than the result, and otherwise reverse
/// mode.
template <std::size_t I = 0, class F>
auto jacobian(F f) {
  return detail::jacobian_by<I>(detail::Mode::cheaper, std::move(f));
}

template <std::size_t I = 0, class F>
auto jacfwd(F f) {
  return detail::jacobian_by<I>(detail::Mode::forward, std::move(f));
}

template <std::size_t I = 0, class F>
auto jacrev(F f) {
  return detail::jacobian_by<I>(detail::Mode::reverse, std::move(f));
}

template <std::size_t I = 0, class F>
auto hessian(F f) {
  return systole::jacfwd<I>(systole::jacrev<I>(std::move(f)));
}

}  // namespace systole
