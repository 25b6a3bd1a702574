// Looking inside compiled programs.
//
// A program writes what it is to show into a log on the device. The call that ran the program waits
// for it to end, and then shows the log in order, on the calling thread. Under `vmap` each batch
// element gets its own entry, and differentiation does not duplicate entries. Each `print` or
// `callback` has room for 10,000 entries or 64 MiB. Beyond that, `print` shows the first and the
// last lines, and says how many it left out. For a `callback` the program runs again with a longer
// log, so no call is lost.
#pragma once

#include <functional>
#include <string_view>

#include "systole/detail/flat_call.hpp"

namespace systole {

namespace detail {
void callback(const Flat& arguments, std::function<void(const Arrays&)> show);
void print(std::string_view format, const Flat& arguments);
Arrays check_nans(const Flat& arguments, FlatFunction f);

template <class T>
auto printable(const T& value) {
  if constexpr (Element<T>) {
    return systole::array(value);
  } else {
    return value;
  }
}
}  // namespace detail

namespace debug {

/// Calls `f(args...)` on the host, with the values that these trees have at this point of the
/// program. A jitted function keeps a copy of `f`, so whatever `f` captures by reference must live
/// as long as the jitted function.
template <class F, class... Args>
void callback(F f, const Args&... args) {
  const detail::Flat flat = detail::flatten(std::tie(args...));
  auto blank = detail::refill(std::tuple<std::decay_t<const Args>...>(args...),
                              detail::Arrays(flat.leaves.size()));
  detail::callback(
      flat, [f = std::move(f), blank = std::move(blank)](const detail::Arrays& leaves) {
        std::apply([&](auto&&... values) { detail::checked_call(f, std::move(values)...); },
                   detail::refill(blank, leaves));
      });
}

/// Writes a line to std::cerr. Each `{}` is replaced by the next argument, a tree or a number.
template <class... Args>
void print(std::string_view format, const Args&... args) {
  detail::print(format, detail::flatten(std::make_tuple(detail::printable(args)...)));
}

/// Throws `message` unless all of `condition` is true. Inside a transform, the call that runs the
/// program throws. `to_stablehlo` leaves checks out.
void check(const Array& condition, const std::string& message);

/// `f`, but it throws if its result contains a NaN, and names the operation that first produced it.
/// To check a gradient too, write `check_nans(grad(f))`. SYSTOLE_CHECK_NANS=1 applies this to every
/// program.
template <class F>
auto check_nans(F f) {
  return [f = std::move(f)](const auto&... args) {
    const detail::FlatCall call(f, args...);
    return call.result(detail::check_nans(call.arguments(), call));
  };
}

}  // namespace debug
}  // namespace systole
