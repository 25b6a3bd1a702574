// Levenberg-Marquardt as a trust-region method (Moré, 1978). Each unknown is measured by the
// greatest length that its column of the Jacobian has had, so the units of x do not matter.
#include "optim/problem.hpp"
#include "systole/control_flow.hpp"
#include "systole/creation.hpp"
#include "systole/indexing.hpp"
#include "systole/jacobian.hpp"
#include "systole/linalg.hpp"
#include "systole/manipulation.hpp"

namespace systole::detail {
namespace {

/// The residuals near x. After a step s, their length is about that of `factor` s + `offset`.
struct Model {
  Array x, value, factor, offset;
  /// The lengths of the Jacobian's columns.
  Array columns;
  /// The length of the residuals' rounding error, which is at least what rounding x causes.
  Array blur;
  SYSTOLE_FIELDS(x, value, factor, offset, columns, blur)

  Array finite() const { return isfinite(value + blur + sum(columns)); }
  Array exact() const { return sqrt(2 * value) <= blur; }
  /// A bound on the rounding error of the value.
  Array rounding() const { return 4 * blur * sqrt(2 * value); }
  /// Whether no one unknown promises a fall that rounding would not hide.
  Array flat_to_rounding() const {
    return all(abs(matmul(offset, factor)) <= 10 * sqrt(rounding()) * columns);
  }
};

/// The triangular factor of `matrix`, and `vector` in its basis. No orthogonal factor is formed.
std::pair<Array, Array> triangularise(const Array& matrix, const Array& vector) {
  const Array both = linalg::qr(concat({matrix, expand_dims(vector, 1)}, 1)).r;
  const Slice unknowns = slice(0, matrix.shape(1));
  return {both[{unknowns, unknowns}], both[{unknowns, -1}]};
}

Model model_at(const Problem& problem, const Array& x) {
  const Array residuals = problem(x);
  const Array slopes = systole::jacobian([&](const Array& at) { return problem(at); })(x);
  const auto [factor, offset] = triangularise(slopes, residuals);
  return {.x = x,
          .value = inner_product(residuals, residuals) / 2,
          .factor = factor,
          .offset = offset,
          .columns = sqrt(sum(square(slopes), 0)),
          .blur = length(problem.eps() * (abs(residuals) + matmul(abs(slopes), abs(x))))};
}

struct Proposal {
  /// In the units of the trust region.
  Array change;
  /// The damping that gave `change`, and the one to try next.
  Array damping, next, trials;
  SYSTOLE_FIELDS(change, damping, next, trials)
};

/// The step that lowers the model most within about `radius`. One over its length is concave in the
/// damping, so Newton's method from 0 needs no safeguards.
Proposal bounded_step(const Model& model, const Array& units, const Array& radius) {
  constexpr int kMostTrials = 30;
  const Array none = zeros_like(model.x);
  // This much damping is lost in rounding, but keeps a singular Jacobian's factor invertible.
  const Array least =
      choose(model.columns > 0, finfo(units.dtype()).eps * model.columns / units, 1);
  const auto refine = [&](const Proposal& last) {
    const auto [factor, offset] =
        triangularise(concat({model.factor / units, diag(hypot(sqrt(last.next), least))}),
                      concat({model.offset, none}));
    const Array change = -linalg::solve_triangular(factor, offset);
    const Array size = length(change);
    const Array rate = length(linalg::solve_triangular(factor, change / size, {.transpose = true}));
    return Proposal{change, last.next, last.next + (size / radius - 1) / rate / rate,
                    last.trials + 1};
  };
  const auto too_long = [&](const Proposal& step) {
    return (step.trials == 0) |
           ((length(step.change) > 1.1 * radius) & (step.trials < kMostTrials));
  };
  return systole::while_loop(too_long, refine,
                             Proposal{none, zeros_like(radius), zeros_like(radius), array(0)});
}

struct Fit {
  Model model;
  Array units, radius;
  /// The fall that the model promised for the step before.
  Array promised;
  Progress progress;
  SYSTOLE_FIELDS(model, units, radius, promised, progress)
};

/// A flat model, whose step is 0. The loop itself then evaluates the start, so that the function
/// and the factorisation are compiled only once.
Fit blank_state(const Problem& problem) {
  const Array& x = problem.start();
  const std::int64_t rows = std::min(problem.result_size(), x.size());
  const Array one = ones({}, x.dtype());
  return {Model{x, one, zeros({rows, x.size()}, x.dtype()), zeros({rows}, x.dtype()), zeros_like(x),
                one},
          ones_like(x),
          one,
          one,
          {array(0), array(0), array(kRunning)}};
}

Fit first_state(const Model& model, int max_iterations) {
  const Array units = choose(model.columns > 0, model.columns, 1);
  // The first step may change x by its own size, unless x is too near 0 to set a scale.
  const Array size = length(units * model.x);
  const Array misfit = sqrt(2 * model.value);
  return {model, units, choose(size > 1e-3 * misfit, size, misfit), highest(size.dtype()),
          Progress::first(model.finite(), model.exact(), max_iterations)};
}

Fit iterate(const Problem& problem, const Fit& state, double tolerance, int max_iterations) {
  const Model& from = state.model;
  const Proposal step = bounded_step(from, state.units, state.radius);
  const Array change = step.change / state.units;
  const Array size = length(step.change);
  const Array undamped = step.damping == 0;
  const Model trial = model_at(problem, from.x + change);

  const Array promised =
      square(length(matmul(from.factor, change))) / 2 + step.damping * size * size;
  const Array fall = choose(trial.finite(), from.value - trial.value, lowest(size.dtype()));
  const Array good = fall > 0.75 * promised;
  // Values stop telling steps apart at about half the digits of x. Gauss-Newton steps find the
  // other half, for as long as they keep shrinking.
  const Array hidden = !(promised > from.rounding());
  const Array polishing =
      hidden & undamped & (promised < state.promised) & (fall >= -from.rounding());
  const Array stuck = hidden & !polishing & (undamped | !good);
  const Model model = either(polishing | (fall > 1e-4 * promised), trial, from);

  const Array converged = (undamped & all(abs(change) <= tolerance * abs(from.x))) | model.exact() |
                          (stuck & model.flat_to_rounding());
  const Array radius = choose(good | polishing, maximum(state.radius, 2 * size),
                              choose(fall > 0.25 * promised, state.radius, size / 4));
  return either(state.progress.evaluations == 0, first_state(trial, max_iterations),
                Fit{model, maximum(state.units, model.columns), radius, promised,
                    state.progress.next(1, converged, stuck, max_iterations)});
}

}  // namespace

Arrays levenberg_marquardt(const Flat& start, FlatFunction residuals,
                           const optim::LevenbergMarquardtOptions& options) {
  require_valid_options("optim::levenberg_marquardt", options.max_iterations, "step_tolerance",
                        options.step_tolerance);
  const Problem problem("optim::levenberg_marquardt", Problem::Goal::squares, start, residuals);
  const double tolerance = options.step_tolerance.value_or(std::pow(problem.eps(), 2.0 / 3));
  const Fit last = systole::while_loop(
      [](const Fit& state) { return state.progress.running(); },
      [&](const Fit& state) { return iterate(problem, state, tolerance, options.max_iterations); },
      blank_state(problem));
  return problem.minimum(last.model.x, last.model.value, last.progress);
}

}  // namespace systole::detail
