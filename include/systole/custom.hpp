// Custom derivative rules. Either kind of rule gives both forward and reverse mode, to every order,
// and is batched together with the function. A rule covers only the function's arguments:
// derivatives with respect to captured arrays are computed as if there were no rule.
#pragma once

#include "systole/detail/flat_call.hpp"

namespace systole {
namespace detail {

/// `rule` takes the leaves of (arguments, result, seeds), and is called only after `f`.
Arrays custom_jvp(const Flat& arguments, FlatFunction f, FlatFunction rule);
Arrays custom_vjp(const Flat& arguments, FlatFunction f, FlatFunction rule);
Arrays checkpoint(const Flat& arguments, FlatFunction f);

}  // namespace detail

/// `f` with a custom forward derivative: `rule(args..., y, tangents...)` returns the tangent of the
/// result y. There is one tangent for each argument, with that argument's type, and the rule must
/// be linear in the tangents.
template <class F, class Rule>
auto custom_jvp(F f, Rule rule) {
  return [f = std::move(f), rule = std::move(rule)](const auto&... args) {
    const detail::FlatCall call(f, args...);
    const auto flat_rule = [&](const detail::Arrays& leaves) {
      return detail::called_by<detail::Caller::jvp_rule>(rule, args..., call.traced(),
                                                         args...)(leaves);
    };
    return call.result(detail::custom_jvp(call.arguments(), call, flat_rule));
  };
}

/// `f` with a custom backward pass: `backward(args..., y, cotangent)` returns the cotangent of the
/// argument, given that of the result y. For several arguments it returns a std::tuple, in which
/// `Array()` stands for zeros. If the backward pass needs residuals other than y, return them from
/// `f`.
template <class F, class Backward>
auto custom_vjp(F f, Backward backward) {
  return [f = std::move(f), backward = std::move(backward)](const auto&... args) {
    const detail::FlatCall call(f, args...);
    const auto flat_rule = [&](const detail::Arrays& leaves) {
      return detail::called_by<detail::Caller::vjp_rule>(backward, args..., call.traced(),
                                                         call.traced())(leaves);
    };
    return call.result(detail::custom_vjp(call.arguments(), call, flat_rule));
  };
}

/// `f`, but reverse mode stores only its arguments, and recomputes its intermediate values in the
/// backward pass.
template <class F>
auto checkpoint(F f) {
  return [f = std::move(f)](const auto&... args) {
    const detail::FlatCall call(f, args...);
    return call.result(detail::checkpoint(call.arguments(), call));
  };
}

}  // namespace systole
