// Limited-memory BFGS (Liu and Nocedal, 1989).
#include "optim/line_search.hpp"
#include "systole/control_flow.hpp"
#include "systole/creation.hpp"
#include "systole/indexing.hpp"
#include "systole/manipulation.hpp"

namespace systole::detail {
namespace {

/// It gives up after so many iterations in a row that set no record for the value or the gradient,
/// or after a third of all so far: the worse the conditioning, the longer the gradient wanders.
constexpr int kPatience = 20;

/// A step, the change of the gradient over it, and 1 over their product. All zeros have no effect.
struct Secant {
  Array step, change, weight;
  SYSTOLE_FIELDS(step, change, weight)
};

struct History {
  /// Stacked, the oldest first.
  Secant secants;
  /// The inverse curvature along the latest step, or 0 if there is none.
  Array scale;
  SYSTOLE_FIELDS(secants, scale)

  static History empty(const Array& x, int size) {
    const Array rows = zeros({size, x.size()}, x.dtype());
    return {Secant{rows, rows, zeros({size}, x.dtype())}, zeros({}, x.dtype())};
  }

  /// A step without positive curvature is left out, so that every direction leads downhill.
  History with(const Array& step, const Array& change) const {
    const Array product = inner_product(step, change);
    const auto append = [](const Array& rows, const Array& row) {
      return concat({rows[slice(1, {})], expand_dims(row, 0)});
    };
    const History longer{tree::map(append, secants, Secant{step, change, 1 / product}),
                         product / inner_product(change, change)};
    return either((longer.scale > 0) & isfinite(longer.scale) & isfinite(1 / product), longer,
                  *this);
  }

  /// The two-loop recursion. With no history, the step changes x by up to 1.
  Array direction(const Array& gradient) const {
    const auto remove = [](const Array& v, const Secant& secant) {
      const Array amount = secant.weight * inner_product(secant.step, v);
      return std::pair(v - amount * secant.change, amount);
    };
    const auto restore = [](const Array& v, const std::pair<Secant, Array>& row) {
      const auto& [secant, amount] = row;
      const Array excess = amount - secant.weight * inner_product(secant.change, v);
      return std::pair(v + excess * secant.step, std::tuple());
    };
    const auto [rest, amounts] = systole::scan(remove, -gradient, secants, {.reverse = true});
    const Array scaled = choose(scale > 0, rest * scale, rest / max(abs(gradient)));
    return systole::scan(restore, scaled, std::pair(secants, amounts)).first;
  }
};

struct State {
  Point point;
  History history;
  Array least_value, least_gradient, idle;
  Progress progress;
  SYSTOLE_FIELDS(point, history, least_value, least_gradient, idle, progress)
};

/// Whether the gradient is small beside the value, whose rounding then hides any further descent.
Array flat_to_rounding(const Point& point, double eps) {
  return all(abs(point.gradient) * maximum(abs(point.x), 1) <= std::sqrt(eps) * abs(point.value));
}

}  // namespace

Arrays lbfgs(const Flat& start, FlatFunction f, const optim::LbfgsOptions& options) {
  require_valid_options("optim::lbfgs", options.max_iterations, "gradient_tolerance",
                        options.gradient_tolerance);
  if (options.history < 1)
    fail("optim::lbfgs: the history must be 1 or more, got {}", options.history);
  const Problem problem("optim::lbfgs", Problem::Goal::scalar, start, f);
  const double tolerance = options.gradient_tolerance.value_or(std::sqrt(problem.eps()));

  const auto iterate = [&](const State& state) {
    const Point& from = state.point;
    const auto [to, moved, evaluations] =
        search_line(problem, from, state.history.direction(from.gradient));
    // After a search that failed, the next goes straight downhill.
    const History history =
        either(moved, state.history.with(to.x - from.x, to.gradient - from.gradient),
               History::empty(from.x, options.history));
    const Array steepest = max(abs(to.gradient));
    const Array record = (to.value < state.least_value) | (steepest < state.least_gradient);
    const Array idle = choose(record, 0, state.idle + 1);
    const Array stuck =
        ((idle >= kPatience) & (idle >= floor_divide(state.progress.iterations, 3))) |
        ((!moved) & (state.history.scale == 0));
    const Array converged = (steepest <= tolerance) | (stuck & flat_to_rounding(to, problem.eps()));
    return State{to,
                 history,
                 minimum(to.value, state.least_value),
                 minimum(steepest, state.least_gradient),
                 idle,
                 state.progress.next(evaluations, converged, stuck, options.max_iterations)};
  };

  const Point first = evaluate_at(problem, problem.start());
  const Array steepest = max(abs(first.gradient));
  const Array finite = isfinite(first.value) & all(isfinite(first.gradient));
  const State last = systole::while_loop(
      [](const State& state) { return state.progress.running(); }, iterate,
      State{first, History::empty(first.x, options.history), first.value, steepest, array(0),
            Progress::first(finite, steepest <= tolerance, options.max_iterations)});
  return problem.minimum(last.point.x, last.point.value, last.progress);
}

}  // namespace systole::detail
