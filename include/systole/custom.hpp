// Choosing how a function is differentiated. Either kind of rule serves both modes and all orders,
// and is batched with the function. What the function captures is differentiated as if there were
// no rule.
#pragma once

#include "systole/detail/flat_call.hpp"

namespace systole {
namespace detail {

/// `rule` takes the leaves of (arguments, result, seeds), and is called only after `f`.
Arrays custom_jvp(const Flat& arguments, FlatFunction f, FlatFunction rule);
Arrays custom_vjp(const Flat& arguments, FlatFunction f, FlatFunction rule);
Arrays checkpoint(const Flat& arguments, FlatFunction f);

}  // namespace detail

/// `f`, whose result y has the tangent `rule(args..., y, tangents...)`. There is a tangent for each
/// argument, of its type, and the rule must be linear in them.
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

/// `f`, whose arguments have the cotangents `backward(args..., y, cotangent)`, where y is the
/// result. For several arguments that is a std::tuple, in which `Array()` stands for zeros. To keep
/// more for the backward pass than y, return it from `f`.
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

/// `f`, of which reverse mode keeps only the arguments. It computes the rest again when it is
/// needed.
template <class F>
auto checkpoint(F f) {
  return [f = std::move(f)](const auto&... args) {
    const detail::FlatCall call(f, args...);
    return call.result(detail::checkpoint(call.arguments(), call));
  };
}

}  // namespace systole
