// Local minimisers for functions of any tree of float arrays. Each is one loop on the device, so it
// runs under `jit` and `vmap`. The solution and the value can be differentiated to any order with
// respect to the arrays that the function captures. That uses implicit differentiation at the
// minimum, and does not differentiate the iterations.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "systole/detail/flat_call.hpp"
#include "systole/elementwise.hpp"
#include "systole/tree.hpp"

namespace systole::optim {

enum class Status : std::uint8_t {
  /// The tolerance is met, or rounding error prevents further progress; and no lower point was
  /// found nearby.
  converged,
  out_of_iterations,
  /// No step lowers the value, but the point could not be confirmed as a minimum. It may be on a
  /// kink, on a plateau, or at the edge of a region where the function is NaN.
  stalled,
  /// The value or a derivative is NaN or infinite at the start.
  not_finite,
};

/// "converged", "out of iterations" and so on.
std::string_view to_string(Status status);

template <class Tree>
struct Minimum {
  /// The last point that was accepted, whatever the status.
  Tree x;
  Array value;
  /// These are i32. One evaluation computes the function together with its derivative.
  Array iterations, evaluations, status;
  SYSTOLE_FIELDS(x, value, iterations, evaluations, status)

  /// A bool array. Under `vmap` it has an entry for each batch element.
  Array is(Status wanted) const { return status == static_cast<int>(wanted); }
  Array converged() const { return is(Status::converged); }
};

// Below, eps is the machine epsilon of the least precise dtype among the starting point and the
// function's result.

struct LbfgsOptions {
  int max_iterations = 10'000;
  /// Stop when no element of the gradient exceeds this. By default, it stops when a step would
  /// change x by a relative amount of less than eps^(3/4), which does not depend on the units of x
  /// or of the function.
  std::optional<double> gradient_tolerance = std::nullopt;
  /// How many of the latest steps the curvature is estimated from.
  int history = 10;
};

struct LevenbergMarquardtOptions {
  int max_iterations = 10'000;
  /// Stop when a Gauss-Newton step changes no element of x by more than this fraction of it. The
  /// default is eps^(2/3).
  std::optional<double> step_tolerance = std::nullopt;
};

}  // namespace systole::optim

namespace systole::detail {

/// These return the leaves of a `Minimum`.
Arrays lbfgs(const Flat& start, FlatFunction f, const optim::LbfgsOptions& options);
Arrays levenberg_marquardt(const Flat& start, FlatFunction residuals,
                           const optim::LevenbergMarquardtOptions& options);

}  // namespace systole::detail

namespace systole::optim {

/// Minimises `f(x)`, a float scalar, in memory that is proportional to the size of x.
template <class F, class Tree>
Minimum<Tree> lbfgs(const F& f, const Tree& start, const LbfgsOptions& options = {}) {
  const auto call = detail::called_by<detail::Caller::one_tree>(f, start);
  static_assert(detail::returns<typename decltype(call)::Result, Array>,
                "lbfgs: the function must return an Array");
  return detail::refill(Minimum<Tree>{start, {}, {}, {}, {}},
                        detail::lbfgs(detail::flatten(start), call, options));
}

/// Minimises half the sum of the squares of `residuals(x)`, which is any tree of float arrays.
template <class F, class Tree>
Minimum<Tree> levenberg_marquardt(const F& residuals, const Tree& start,
                                  const LevenbergMarquardtOptions& options = {}) {
  const auto call = detail::called_by<detail::Caller::one_tree>(residuals, start);
  return detail::refill(Minimum<Tree>{start, {}, {}, {}, {}},
                        detail::levenberg_marquardt(detail::flatten(start), call, options));
}

}  // namespace systole::optim
