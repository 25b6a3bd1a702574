// Levenberg-Marquardt as a trust-region method (Moré, 1978). Each unknown is measured by the
// greatest length that its column of the Jacobian has had, so the units of x do not matter.
// Values are shares of the squared length of the residuals, so theirs do not either.
#include "linalg/matrices.hpp"
#include "optim/inspection.hpp"
#include "systole/control_flow.hpp"
#include "systole/creation.hpp"
#include "systole/indexing.hpp"
#include "systole/jacobian.hpp"
#include "systole/linalg.hpp"
#include "systole/manipulation.hpp"

namespace systole::detail {
namespace {

using optim::Status;

/// The residuals near x. After a step s, their length is about that of `factor` s + `offset`.
struct Model {
  Array x, value, factor, offset;
  /// The lengths of the residuals, and of the Jacobian's columns.
  Array misfit, columns;
  /// The length of the residuals' rounding error, which is at least what rounding x causes.
  Array blur;
  SYSTOLE_FIELDS(x, value, factor, offset, misfit, columns, blur)

  Array finite() const { return isfinite(misfit + blur + max(columns)); }
  Array exact() const { return misfit <= blur; }
  /// A bound on the rounding error of the value.
  Array rounding() const { return 4 * blur / misfit; }
  /// Whether no one unknown promises a fall that rounding would not hide.
  Array flat_to_rounding() const {
    return all(abs(matmul(offset / misfit, factor)) <= 10 * sqrt(rounding()) * columns);
  }
};

/// The triangular factor of `matrix`, and `vector` in its basis. No orthogonal factor is formed.
std::pair<Array, Array> triangularise(const Array& matrix, const Array& vector) {
  const Array joined = concat({matrix, expand_dims(vector, 1)}, 1);
  const Array sizes = power_of_two(magnitude(joined, 0));
  const Array both = linalg::qr(joined / sizes).r * sizes;
  const Slice unknowns = slice(0, matrix.shape(1));
  return {both[{unknowns, unknowns}], both[{unknowns, -1}]};
}

Array jacobian_at(const Problem& problem, const Array& x) {
  return systole::jacobian([&](const Array& at) { return problem(at); })(x);
}

Model model_at(const Problem& problem, const Array& x) {
  const Array residuals = problem(x), slopes = jacobian_at(problem, x);
  const auto [factor, offset] = triangularise(slopes, residuals);
  return {.x = x,
          .value = inner_product(residuals, residuals) / 2,
          .factor = factor,
          .offset = offset,
          .misfit = length(residuals),
          .columns = length(slopes),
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
  /// The root of the fall that the model promised for the step before, in the residuals' units.
  Array promised;
  /// The greatest magnitude that each unknown has had.
  Array reach;
  /// Whether the model is yet to be made.
  Array is_blank;
  Progress progress;
  SYSTOLE_FIELDS(model, units, radius, promised, reach, is_blank, progress)
};

/// A flat model, whose step is 0. The loop itself then evaluates the start, so that the function
/// and the factorisation are compiled only once.
Fit blank_state(const Problem& problem, const Array& x, const Progress& progress) {
  const std::int64_t rows = std::min(problem.result_size(), x.size());
  const Array one = ones({}, x.dtype());
  const Model flat{
      x,  one, zeros({rows, x.size()}, x.dtype()), zeros({rows}, x.dtype()), one, zeros_like(x),
      one};
  return {flat, ones_like(x), one, one, abs(x), array(true), progress};
}

Fit first_state(const Model& model, const Progress& before, int max_iterations) {
  const Array units = choose(model.columns > 0, model.columns, 1);
  // The first step may change x by its own size, unless x is too near 0 to set a scale.
  const Array size = length(model.columns * model.x);
  const Array status =
      first_status({{!model.finite(), Status::not_finite},
                    {model.exact(), Status::converged},
                    {before.iterations >= max_iterations, Status::out_of_iterations}});
  return {model,
          units,
          choose(size > 1e-3 * model.misfit, size, model.misfit),
          highest(size.dtype()),
          abs(model.x),
          array(false),
          {before.iterations, before.evaluations + 1, status}};
}

Fit iterate(const Problem& problem, const Fit& state, double tolerance, int max_iterations) {
  const Model& from = state.model;
  const Proposal step = bounded_step(from, state.units, state.radius);
  const Array change = step.change / state.units;
  const Array size = length(step.change);
  const Array undamped = step.damping == 0;
  const Model trial = model_at(problem, from.x + change);

  const Array promised = square(length(matmul(from.factor, change)) / from.misfit) / 2 +
                         step.damping * square(size / from.misfit);
  const Array left = trial.misfit / from.misfit;
  const Array fall = choose(trial.finite(), (1 - left) * (1 + left) / 2, lowest(size.dtype()));
  const Array good = fall > 0.75 * promised;
  // Values stop telling steps apart at about half the digits of x. Gauss-Newton steps find the
  // other half, for as long as they keep shrinking.
  const Array hidden = !(promised > from.rounding());
  const Array root = sqrt(promised) * from.misfit;
  const Array polishing = hidden & undamped & (root < state.promised) & (fall >= -from.rounding());
  const Array stuck = hidden & !polishing & (undamped | !good);
  const Model model = either(polishing | (fall > 1e-4 * promised), trial, from);

  const Array converged = (undamped & all(abs(change) <= tolerance * abs(from.x))) | model.exact() |
                          (stuck & model.flat_to_rounding());
  const Array radius = choose(good | polishing, maximum(state.radius, 2 * size),
                              choose(fall > 0.25 * promised, state.radius, size / 4));
  const Array iterations = state.progress.iterations + 1;
  const Array status = first_status({{converged, Status::converged},
                                     {stuck, Status::stalled},
                                     {iterations >= max_iterations, Status::out_of_iterations}});
  // A column that has been 0 so far has no unit yet.
  const Array units = choose((from.columns == 0) & (state.units == 1) & (model.columns > 0),
                             model.columns, maximum(state.units, model.columns));
  return either(state.is_blank, first_state(trial, state.progress, max_iterations),
                Fit{model,
                    units,
                    radius,
                    root,
                    maximum(state.reach, abs(model.x)),
                    array(false),
                    {iterations, state.progress.evaluations + 1, status}});
}

/// Gauss-Newton steps also vanish at a saddle and on a plateau. From the first the fit goes on.
Fit inspected(const Problem& problem, Fit fit) {
  const Model& model = fit.model;
  const auto objective = [&](const Array& x) {
    const Array residuals = problem(x) / model.misfit;
    return Point{x, inner_product(residuals, residuals) / 2,
                 matmul(residuals, jacobian_at(problem, x)) / model.misfit};
  };
  const Array wanted = (fit.progress.status == code(Status::converged)) & !model.exact();
  const Point point{model.x, full({}, 0.5, model.x.dtype()),
                    matmul(model.offset / model.misfit, model.factor) / model.misfit};
  const Inspection seen = inspect(objective, problem.eps(),
                                  {point, choose(fit.reach > 0, fit.reach, 1),
                                   point.value - model.rounding(), fit.progress.iterations},
                                  wanted);
  fit.progress.evaluations += seen.evaluations;
  fit.progress.status = choose(wanted & seen.flat() & all(model.columns == 0),
                               code(Status::stalled), fit.progress.status);
  const Progress resumed{fit.progress.iterations + 1, fit.progress.evaluations, array(kRunning)};
  return either(seen.escaped, blank_state(problem, seen.lower, resumed), fit);
}

}  // namespace

Arrays levenberg_marquardt(const Flat& start, FlatFunction residuals,
                           const optim::LevenbergMarquardtOptions& options) {
  require_valid_options("optim::levenberg_marquardt", options.max_iterations, "step_tolerance",
                        options.step_tolerance);
  const Problem problem("optim::levenberg_marquardt", Problem::Goal::squares, start, residuals);
  const double tolerance = options.step_tolerance.value_or(std::pow(problem.eps(), 2.0 / 3));
  const auto running = [](const Fit& state) { return state.progress.running(); };
  const auto step = [&](const Fit& state) {
    return iterate(problem, state, tolerance, options.max_iterations);
  };
  const Fit last = systole::while_loop(
      running,
      [&](const Fit& state) {
        return inspected(problem, systole::while_loop(running, step, state));
      },
      blank_state(problem, problem.start(), {array(0), array(0), array(kRunning)}));
  return problem.minimum(last.model.x, last.model.value, last.progress);
}

}  // namespace systole::detail
