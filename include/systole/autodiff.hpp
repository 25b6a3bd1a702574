#pragma once

#include <memory>
#include <utility>

#include "systole/detail/flat_call.hpp"

namespace systole {
namespace detail {

/// These return the result's leaves, followed by the derivative's.
Arrays value_and_grad(const Flat& arguments, std::initializer_list<std::size_t> positions,
                      FlatFunction f);
Arrays jvp(const Flat& primals, const Flat& tangents, FlatFunction f);

/// A function's derivative at a point.
struct Derivative;
std::pair<Arrays, std::shared_ptr<const Derivative>> linearize(const Flat& primals, FlatFunction f);
Arrays pull_back(const Derivative& derivative, const Flat& cotangents);

/// Argument `J` of a call in which `chosen` replace the arguments at the positions `I`.
template <std::size_t J, std::size_t... I>
const auto& argument(const auto& all, const auto& chosen) {
  static_assert(((I == J ? 1 : 0) + ...) <= 1, "grad: an argument is named twice");
  constexpr std::size_t kIndex = [] {
    std::size_t index = 0;
    (void)((I == J || (++index, false)) || ...);
    return index;
  }();
  if constexpr (kIndex < sizeof...(I)) {
    return std::get<kIndex>(chosen);
  } else {
    return std::get<J>(all);
  }
}

template <class T>
inline constexpr bool has_auxiliary = false;
template <class Value, class Auxiliary>
inline constexpr bool has_auxiliary<std::pair<Value, Auxiliary>> = returns<Value, Array>;

/// `f` as a function of its arguments at the positions `I`. The others are taken from `all`.
template <std::size_t... I, class F, class All, std::size_t... J>
auto of_chosen(const F& f, const All& all, std::index_sequence<J...> /*positions*/) {
  return [&](const auto&... chosen) {
    return f(detail::argument<J, I...>(all, std::tie(chosen...))...);
  };
}

/// Whether a call of `count` arguments that returned a `Returned` was valid, and has an argument at
/// each position `I`. If not, there is one error that says why.
template <class Returned, std::size_t count, std::size_t... I>
constexpr bool can_differentiate() {
  constexpr bool kReported = std::is_same_v<Returned, BadCall>;
  constexpr bool kInRange = ((I < count) && ...);
  static_assert(
      kReported || kInRange,
      "grad, jacobian: the call has no argument at the position in <>, which counts from 0");
  return !kReported && kInRange;
}

/// The pair of `f`'s result and its gradient.
template <std::size_t... I, class F, class... Args>
auto differentiate(const F& f, const Args&... args) {
  const auto all = std::tie(args...);
  const auto partial = detail::of_chosen<I...>(f, all, std::index_sequence_for<Args...>{});
  const FlatCall call(partial, std::get<I>(all)...);
  using Result = typename decltype(call)::Result;
  static_assert(std::is_same_v<Result, Array> || has_auxiliary<Result>,
                "grad: the function must return an Array, or a std::pair of an Array and a tree");
  const Arrays leaves = detail::value_and_grad(call.arguments(), {I...}, call);
  if constexpr (sizeof...(I) == 1) {
    return detail::refill(std::pair(call.result(leaves), std::get<I>(all)...), leaves);
  } else {
    return detail::refill(std::pair(call.result(leaves), std::make_tuple(std::get<I>(all)...)),
                          leaves);
  }
}

template <bool with_value, std::size_t... I, class F>
auto gradient_function(F f) {
  if constexpr (sizeof...(I) == 0) {
    return detail::gradient_function<with_value, 0>(std::move(f));
  } else {
    return [f = std::move(f)](const auto&... args) {
      using Returned = decltype(detail::checked_call(f, args...));
      if constexpr (!can_differentiate<Returned, sizeof...(args), I...>()) {
        return std::conditional_t<with_value, std::pair<BadCall, BadCall>, BadCall>();
      } else if constexpr (with_value) {
        return detail::differentiate<I...>(f, args...);
      } else if constexpr (has_auxiliary<std::decay_t<Returned>>) {
        auto both = detail::differentiate<I...>(f, args...);
        return std::pair(std::move(both.second), std::move(both.first.second));
      } else {
        return detail::differentiate<I...>(f, args...).second;
      }
    };
  }
}

}  // namespace detail

/// A function that returns the pair of `f`'s result and its gradient. `f` must return a float
/// scalar, or a pair of that scalar and a tree of auxiliary results. The gradient is with respect
/// to the first argument, and has its type. `value_and_grad<1>` chooses another argument, and
/// `value_and_grad<0, 2>` gives a tuple of gradients. As in JAX, the gradient with respect to a
/// complex x + iy is df/dx - i df/dy, so gradient descent must use its conjugate.
template <std::size_t... I, class F>
auto value_and_grad(F f) {
  return detail::gradient_function<true, I...>(std::move(f));
}

/// Like `value_and_grad`, without the value. If `f` returns auxiliary results, this returns the
/// pair of the gradient and those results.
template <std::size_t... I, class F>
auto grad(F f) {
  return detail::gradient_function<false, I...>(std::move(f));
}

/// Forward mode: the pair of f(x) and its derivative in the direction `tangent`.
template <class F, class Tree>
auto jvp(const F& f, const Tree& x, const Tree& tangent) {
  const auto call = detail::called_by<detail::Caller::one_tree>(f, x);
  const detail::Arrays leaves = detail::jvp(detail::flatten(x), detail::flatten(tangent), call);
  return detail::refill(std::pair(call.result(leaves), call.result(leaves)), leaves);
}

/// Reverse mode: the pair of f(x) and its pullback, which maps a cotangent of f(x) to the cotangent
/// of x. With several arguments, the pullback returns a std::tuple of their cotangents.
template <class F, class Tree, class... More>
auto vjp(const F& f, const Tree& x, const More&... more) {
  const detail::FlatCall call(f, x, more...);
  using Result = typename decltype(call)::Result;
  std::conditional_t<sizeof...(More) == 0, Tree, std::tuple<Tree, More...>> like(x, more...);
  const auto linear = detail::linearize(detail::flatten(like), call);
  return std::pair(call.result(linear.first), [like = std::move(like), derivative = linear.second](
                                                  const Result& cotangent) {
    return detail::refill(like, detail::pull_back(*derivative, detail::flatten(cotangent)));
  });
}

}  // namespace systole
