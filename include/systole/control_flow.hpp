// Loops and branches that run on the device. Each function that is passed in is traced once, and
// may capture arrays. A carry must keep its structure, shapes and dtypes between iterations.
#pragma once

#include <cstdint>
#include <optional>

#include "systole/detail/flat_call.hpp"

namespace systole {

struct ScanOptions {
  /// The number of iterations. It is needed only if `xs` holds no arrays, as when it is
  /// `std::nullopt`.
  std::optional<std::int64_t> length = std::nullopt;
  /// Runs from the last row to the first. The ys are still stacked in the order of the xs.
  bool reverse = false;
};

namespace detail {
Arrays scan(const Flat& arguments, const ScanOptions& options, FlatFunction step);
Arrays while_loop(const Flat& carry, FlatFunction keep_going, FlatFunction body);
Arrays cond(const Array& predicate, const Flat& arguments, FlatFunction if_true,
            FlatFunction if_false);
Arrays fori_loop(const Operand& lower, const Operand& upper, const Flat& carry, FlatFunction body);
Arrays switch_case(const Array& index, std::size_t count, const Flat& arguments,
                   FunctionRef<Flat(std::size_t, const Arrays&)> branch);

template <class Result, class Carry>
concept is_carry_and_y =
    std::tuple_size<Result>::value == 2 && returns<std::tuple_element_t<0, Result>, Carry>;

template <std::size_t I = 0, class Branches, class... Args>
auto call_branch(const Branches& branches, std::size_t which, const Args&... args) {
  if constexpr (is_instance<Branches, std::tuple>) {
    if constexpr (I + 1 < std::tuple_size_v<Branches>) {
      using First = std::decay_t<decltype(detail::checked_call<Caller::branch>(
          std::get<I>(branches), args...))>;
      using Later = decltype(detail::call_branch<I + 1>(branches, which, args...));
      static_assert(returns<First, Later>, "switch_case: all branches must return the same type");
      if constexpr (std::is_same_v<First, Later>) {
        if (which != I) return detail::call_branch<I + 1>(branches, which, args...);
      }
    }
    return detail::checked_call<Caller::branch>(std::get<I>(branches), args...);
  } else {
    return detail::checked_call<Caller::branch>(branches[which], args...);
  }
}
}  // namespace detail

/// Runs `step(carry, x) -> std::pair(carry, y)` for each row x of `xs`, and returns the pair of the
/// last carry and the stacked ys. The time to compile does not depend on the number of rows.
template <class Step, class Carry, class Xs>
auto scan(const Step& step, const Carry& init, const Xs& xs, const ScanOptions& options = {}) {
  const auto call = detail::called_by<detail::Caller::scan>(step, init, xs);
  using Result = typename decltype(call)::Result;
  if constexpr (detail::is_carry_and_y<Result, Carry>) {
    return call.result(detail::scan(call.arguments(), options, call));
  } else {
    static_assert(std::is_same_v<Result, detail::BadCall>,
                  "scan: the step must return a std::pair of the next carry, with the type of "
                  "`init`, and a y");
    return std::pair(init, detail::BadCall{});
  }
}

/// `while (keep_going(carry)) carry = body(carry)`. Its gradient needs no bound on the number of
/// iterations: it stores at most 33 carries as checkpoints, and recomputes the others.
template <class Test, class Body, class Carry>
Carry while_loop(const Test& keep_going, const Body& body, const Carry& init) {
  const auto test = detail::called_by<detail::Caller::while_loop>(keep_going, init);
  const auto step = detail::called_by<detail::Caller::while_loop>(body, init);
  static_assert(detail::returns<typename decltype(test)::Result, Array>,
                "while_loop: the test must return an Array, such as `i < 10`, not a C++ bool");
  static_assert(detail::returns<typename decltype(step)::Result, Carry>,
                "while_loop: the body must return the next carry, with the type of `init`");
  return detail::refill(init, detail::while_loop(detail::flatten(init), test, step));
}

/// `for (i = lower; i < upper; ++i) carry = body(i, carry)`, where i is an integer scalar. It is a
/// `scan` if both bounds are C++ numbers, and otherwise a `while_loop`.
template <class Body, class Carry>
Carry fori_loop(const Operand& lower, const Operand& upper, const Body& body, const Carry& init) {
  const Array counter;
  const auto step = detail::called_by<detail::Caller::fori_loop>(body, counter, init);
  static_assert(detail::returns<typename decltype(step)::Result, Carry>,
                "fori_loop: the body must return the next carry, with the type of `init`");
  return detail::refill(init, detail::fori_loop(lower, upper, detail::flatten(init), step));
}

/// `predicate ? if_true(operands...) : if_false(operands...)`. Under `vmap`, a batched predicate
/// makes both branches run. A loop inside a branch only has to terminate for the batch elements
/// that selected that branch.
template <class IfTrue, class IfFalse, class... Operands>
auto cond(const Array& predicate, const IfTrue& if_true, const IfFalse& if_false,
          const Operands&... operands) {
  const auto yes = detail::called_by<detail::Caller::branch>(if_true, operands...);
  const auto no = detail::called_by<detail::Caller::branch>(if_false, operands...);
  static_assert(detail::returns<typename decltype(yes)::Result, typename decltype(no)::Result>,
                "cond: both branches must return the same type");
  return yes.result(detail::cond(predicate, yes.arguments(), yes, no));
}

/// `branches[index](operands...)`, for a std::tuple, vector or array of functions that return one
/// type. The index is an integer scalar, and is clamped into range.
template <class Branches, class... Operands>
auto switch_case(const Array& index, const Branches& branches, const Operands&... operands) {
  std::size_t count = 0;
  if constexpr (detail::is_instance<Branches, std::tuple>) {
    count = std::tuple_size_v<Branches>;
  } else {
    count = branches.size();
  }
  std::size_t which = 0;
  const auto chosen = [&](const auto&... args) {
    return detail::call_branch(branches, which, args...);
  };
  const detail::FlatCall call(chosen, operands...);
  return call.result(detail::switch_case(index, count, call.arguments(),
                                         [&](std::size_t k, const detail::Arrays& leaves) {
                                           which = k;
                                           return call(leaves);
                                         }));
}

}  // namespace systole
