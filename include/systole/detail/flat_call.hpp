#pragma once

#include <optional>
#include <tuple>

#include "systole/detail/checked_call.hpp"
#include "systole/detail/flat.hpp"
#include "systole/detail/function_ref.hpp"

namespace systole::detail {

/// A user's function as compiled code sees it: from the leaves of its arguments to its result.
using FlatFunction = FunctionRef<Flat(const Arrays&)>;

/// A function of trees, with the arguments whose structure it will be called on.
template <Caller caller, class F, class... Args>
class FlatCall {
 public:
  using Returned = std::decay_t<decltype(detail::checked_call<caller>(
      std::declval<const F&>(), std::declval<std::decay_t<const Args>>()...))>;
  /// A function that is there for its `debug::print` may return nothing.
  using Result = std::conditional_t<std::is_void_v<Returned>, std::tuple<>, Returned>;

  explicit FlatCall(const F& f, const Args&... args) : f_(f), args_(args...) {}

  /// A sequence with one child for each argument.
  Flat arguments() const { return detail::flatten(args_); }

  Flat operator()(const Arrays& leaves) const {
    auto copies = detail::refill(std::tuple<std::decay_t<const Args>...>(args_), leaves);
    if constexpr (std::is_void_v<Returned>) {
      call(copies, std::index_sequence_for<Args...>{});
      return detail::flatten(result_.emplace());
    } else {
      return detail::flatten(result_.emplace(call(copies, std::index_sequence_for<Args...>{})));
    }
  }

  /// What the function returned when it was traced, and the same with other leaves.
  const Result& traced() const {
    if (!result_) throw Error("internal error in Systole: a function was not traced");
    return *result_;
  }
  Result result(const Arrays& leaves) const { return detail::refill(traced(), leaves); }

 private:
  template <class Copies, std::size_t... I>
  decltype(auto) call(Copies& copies, std::index_sequence<I...> /*positions*/) const {
    return detail::checked_call<caller>(f_, std::move(std::get<I>(copies))...);
  }

  const F& f_;
  std::tuple<const Args&...> args_;
  mutable std::optional<Result> result_;
};

template <class F, class... Args>
FlatCall(const F&, const Args&...) -> FlatCall<Caller::user, F, Args...>;

/// A `FlatCall` whose arguments a transform chose, so that an error explains its convention.
template <Caller caller, class F, class... Args>
FlatCall<caller, F, Args...> called_by(const F& f, const Args&... args) {
  return FlatCall<caller, F, Args...>(f, args...);
}

}  // namespace systole::detail
