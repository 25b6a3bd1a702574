// Calls a user's function, or says in one compile error why it cannot be called.
//
// Left to itself, the compiler reports a bad call from deep inside <tuple>, and again for each
// transform around it. Here a bad call fails one static_assert and returns `BadCall`, which every
// transform accepts, so the transforms around it have nothing to add.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "systole/array.hpp"

namespace systole::detail {

/// The result of a call that has been reported. It passes for an Array, or for any other tree.
struct BadCall : Array {
  using Array::operator=;
  template <class T>
    requires(std::is_class_v<T> && !std::is_same_v<T, Operand>)
  operator T() const;
};

/// Whether a function's result is a `Wanted`, or there is already an error about it.
template <class Result, class Wanted>
inline constexpr bool returns = std::is_same_v<Result, Wanted> || std::is_same_v<Result, BadCall> ||
                                std::is_same_v<Wanted, BadCall>;

/// Who chooses a function's arguments: the user, or a transform with a convention to explain.
enum class Caller : std::uint8_t {
  user,
  scan,
  while_loop,
  fori_loop,
  branch,
  jvp_rule,
  vjp_rule,
  combine,
  tree_map,
  one_tree
};

template <class Result, class... Parameters>
std::index_sequence_for<Parameters...> parameters_of(Result (*function)(Parameters...));
template <class Result, class Class, class... Parameters>
std::index_sequence_for<Parameters...> parameters_of(Result (Class::*member)(Parameters...) const);

/// How many parameters `F` has, or `otherwise` if it is generic or overloaded.
template <class F>
constexpr std::size_t arity(std::size_t otherwise) {
  if constexpr (requires(F f) { detail::parameters_of(f); }) {
    return decltype(detail::parameters_of(std::declval<F>()))::size();
  } else if constexpr (requires { detail::parameters_of(&F::operator()); }) {
    return decltype(detail::parameters_of(&F::operator()))::size();
  } else {
    return otherwise;
  }
}

/// `f(args...)`. The assertions are here, and not in a helper, because the compiler prints up to
/// three lines for each template between the user's code and the one that fails.
template <Caller caller = Caller::user, class F, class... Args>
decltype(auto) checked_call(const F& f, Args&&... args) {
  if constexpr ((std::is_same_v<std::remove_cvref_t<Args>, BadCall> || ...)) {
    return BadCall{};
  } else if constexpr (requires { f(std::forward<Args>(args)...); }) {
    return f(std::forward<Args>(args)...);
  } else if constexpr (std::is_member_pointer_v<F> && std::is_invocable_v<const F&, Args...>) {
    return std::apply(f, std::forward_as_tuple(std::forward<Args>(args)...));
  } else if constexpr (std::is_invocable_v<F&, std::remove_cvref_t<Args>&...>) {
    constexpr bool kCallIsConst = std::is_invocable_v<const F&, std::remove_cvref_t<Args>&...>;
    constexpr bool kChangesArgument = kCallIsConst;
    static_assert(kCallIsConst,
                  "the function's operator() is not const: make it const, or drop `mutable` from "
                  "the lambda, and return any new state");
    static_assert(
        !kChangesArgument,
        "the function takes a non-const reference, but a transform's arguments are read-only: "
        "write `const Model&` for `Model&`, and make the model's operator() const");
    return BadCall{};
  } else if constexpr (caller == Caller::user) {
    constexpr bool kTooFew = sizeof...(Args) < arity<F>(sizeof...(Args));
    constexpr bool kTooMany = sizeof...(Args) > arity<F>(sizeof...(Args));
    static_assert(
        !kTooFew,
        "too few arguments: pass one for each parameter of the function that was transformed");
    static_assert(
        !kTooMany,
        "too many arguments: pass one for each parameter of the function that was transformed");
    static_assert(kTooFew || kTooMany,
                  "the function cannot be called with these arguments: check their number, order "
                  "and types, and that the members it calls on them are const");
    return BadCall{};
  } else {
    static_assert(caller != Caller::scan,
                  "scan: the step must take (carry, x), with the types of `init` and `xs`");
    static_assert(
        caller != Caller::while_loop,
        "while_loop: the test and the body must each take (carry), with the type of `init`");
    static_assert(caller != Caller::fori_loop,
                  "fori_loop: the body must take (i, carry): an Array, and the type of `init`");
    static_assert(caller != Caller::branch,
                  "cond, switch_case: each branch must take the operands that follow the branches "
                  "in the call");
    static_assert(caller != Caller::jvp_rule,
                  "custom_jvp: the rule must take (arguments..., result, tangents...), with a "
                  "tangent for each argument");
    static_assert(caller != Caller::vjp_rule,
                  "custom_vjp: the backward function must take (arguments..., result, cotangent)");
    static_assert(caller != Caller::combine,
                  "associative_scan: the function must take (earlier, later), both with the type "
                  "of `elements`");
    static_assert(caller != Caller::tree_map,
                  "tree::map: the function must take one Array for each tree");
    static_assert(caller != Caller::one_tree,
                  "jvp, lbfgs, levenberg_marquardt: the function must take one argument, with the "
                  "type of the point that you pass: capture any others in a lambda");
    return BadCall{};
  }
}

}  // namespace systole::detail
